"""A run's data, with what its record says about it."""

from dataclasses import dataclass

from hsicreg.datasets import Dataset
from hsicreg.experiments import console
from hsicreg.experiments.config.data import load_data
from hsicreg.experiments.config.settings import Settings
from hsicreg.experiments.runs.provenance import data_digest, fingerprint


@dataclass(frozen=True)
class LoadedData:
    dataset: Dataset
    warnings: list[str]
    fingerprint: str
    digest: str

    @classmethod
    def read(cls, settings: Settings) -> "LoadedData":
        with console.plain_warnings() as warnings:
            dataset = load_data(settings)
        values = fingerprint(dataset)
        return cls(dataset, warnings, values, data_digest(dataset, values))
