"""`${installed_baselines:}`, with which an experiment's file names every peer that can run."""

from functools import cache

from hsicreg.errors import InputError
from hsicreg.experiments import console
from hsicreg.experiments.evaluation import baseline
from hsicreg.experiments.evaluation.candidates import reads_labels
from hsicreg.hooks.registry import registry


@cache
def installed_baselines() -> str:
    """As a sweep. `none` reduces nothing, and one that reads labels is no peer of the others."""
    console.say("Loading the baselines ...")  # UMAP compiles as it is imported
    found = []
    for name in registry().baselines:
        try:
            if name != "none" and not reads_labels(baseline(name)):
                found.append(name)
        except (InputError, ImportError) as error:
            console.say(f"Skipping {name}. {console.cause(error)}")
    return ",".join(found)
