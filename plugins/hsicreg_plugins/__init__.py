"""The built-in terms. They load like any other plugin, and use only public names."""

from hsicreg import LocalTerm, Regularizer, hookimpl
from hsicreg_plugins.local.hlle import HLLE
from hsicreg_plugins.local.laplacian import LaplacianEigenmap
from hsicreg_plugins.local.lle import LLE
from hsicreg_plugins.local.ltsa import LTSA
from hsicreg_plugins.regularizers.hsic import HSIC
from hsicreg_plugins.regularizers.label_hsic import LabelHSIC
from hsicreg_plugins.regularizers.surrogate_hsic import SurrogateHSIC

__all__ = ["HLLE", "HSIC", "LLE", "LTSA", "LabelHSIC", "LaplacianEigenmap", "SurrogateHSIC"]


@hookimpl
def hsicreg_local_terms() -> dict[str, type[LocalTerm]]:
    return {"lle": LLE, "ltsa": LTSA, "hlle": HLLE, "le": LaplacianEigenmap}


@hookimpl
def hsicreg_regularizers() -> dict[str, type[Regularizer]]:
    return {"hsic": HSIC, "label_hsic": LabelHSIC, "surrogate_hsic": SurrogateHSIC}
