"""The settings of Optuna's sweeper that follow from `objective`."""

import enum

from omegaconf import DictConfig, ListConfig

from hsicreg.errors import InputError
from hsicreg.hooks.registry import registry

OPTUNA = "optuna"


def sampler_of(config: DictConfig) -> str | None:
    return OPTUNA if config.hydra.sweeper._target_.endswith("OptunaSweeper") else None


def maximised(config: DictConfig, objectives: list[str]) -> list[bool]:
    """For each objective, or for the main metric, whether it is to be high."""
    natural = [registry().higher_is_better(name) for name in objectives] or [True]
    given = config.hydra.sweeper.get("direction")
    if given is None or isinstance(given, enum.Enum):  # the sweeper's own default is the enum
        return natural
    words = list(given) if isinstance(given, ListConfig) else [given] * len(natural)
    if len(words) != len(natural) or not {*words} <= {"maximize", "minimize"}:
        raise InputError(
            f"hydra.sweeper.direction is {given}. Give maximize or minimize for each of the "
            f"{len(natural)} objectives, or leave it out: each metric knows which way is better."
        )
    return [word == "maximize" for word in words]


def optuna_overrides(config: DictConfig, maximise: list[bool]) -> list[str]:
    sweeper = config.hydra.sweeper
    if sweeper.storage is not None:
        raise InputError(
            "hydra.sweeper.storage cannot be used: the sweeper's Optuna does not work with the "
            "SQLAlchemy that MLflow needs. Leave it out; the same command resumes a stopped search."
        )
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)  # each job has its line already
    directions = ",".join("maximize" if high else "minimize" for high in maximise)
    overrides = [f"hydra.sweeper.direction=[{directions}]"]
    # A seed lets a resumed search find its finished trials.
    if "seed" in sweeper.sampler and sweeper.sampler.seed is None:
        overrides.append("hydra.sweeper.sampler.seed=${seed}")
    return overrides
