"""A third-party package. The entry point in pyproject.toml names this module."""

from sklearn.manifold import Isomap

from hsicreg import Score, hookimpl
from hsicreg_example.covariate import Covariate
from hsicreg_example.diffusion import Diffusion
from hsicreg_example.measures import cauchy, stress
from hsicreg_example.modified_lle import ModifiedLLE
from hsicreg_example.stages import Lanczos, ScikitLearnSearch
from hsicreg_example.timeline import Timeline

__all__ = ["Covariate", "Diffusion", "Lanczos", "ModifiedLLE", "ScikitLearnSearch", "Timeline"]


@hookimpl
def hsicreg_local_terms() -> dict:
    return {"diffusion": Diffusion, "mlle": ModifiedLLE}


@hookimpl
def hsicreg_regularizers() -> dict:
    return {"covariate": Covariate, "timeline": Timeline}


@hookimpl
def hsicreg_neighbor_searches() -> dict:
    return {"sklearn": ScikitLearnSearch}


@hookimpl
def hsicreg_solvers() -> dict:
    return {"lanczos": Lanczos}


@hookimpl
def hsicreg_kernels() -> dict:
    return {"cauchy": cauchy}


@hookimpl
def hsicreg_scores() -> dict:
    return {"stress": Score(stress, higher_is_better=False)}


@hookimpl
def hsicreg_baselines() -> dict:
    return {"isomap": Isomap(n_neighbors=12)}
