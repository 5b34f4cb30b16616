"""What a run is called. MLflow shows some 16 letters, so short names begin with what differs."""

import re
from collections.abc import Mapping

from hsicreg.experiments import record

# A sampler's values have 17 digits; these are enough to tell its trials apart.
_SHOWN_DIGITS = 4
_DEFAULT_METHOD = "spectral"
MAP = "map"


def full_name(params: dict[str, str]) -> str:
    """Such as "digits: ltsa + hsic"."""
    return f"{params[record.DATA]}: {method_name(params)}"


def short_name(params: dict[str, str]) -> str:
    """Such as "ltsa + hsic on digits"."""
    return f"{method_name(params)} on {params[record.DATA]}"


def job_name(params: dict[str, str], varied: list[str]) -> str:
    """Such as "local=lle embedding.n_neighbors=10"."""
    return " ".join(f"{key}={_rounded(params[key])}" for key in varied if key in params)


def short_job_name(params: dict[str, str], varied: list[str]) -> str:
    """Such as "lle 10 (local, n_neighbors)". A file's name, which can be long, comes last."""
    keys = sorted((key for key in varied if key in params), key=lambda key: key == record.DATA)
    if params[record.METHOD] == _DEFAULT_METHOD and {record.LOCAL, record.REGULARIZERS} & {*keys}:
        keys = [key for key in keys if key != record.METHOD]
    values = " ".join(_rounded(params[key]) for key in keys)
    return values and f"{values} ({', '.join(key.rpartition('.')[2] for key in keys)})"


def method_name(params: Mapping[str, str]) -> str:
    """Such as "ltsa + hsic", "lle (cv)" or "pca". The map's local term only gives it its start."""
    method = params[record.METHOD]
    if record.REGULARIZERS not in params:
        return "no reduction" if method == "none" else method
    first = MAP if method == MAP else params[record.LOCAL]
    terms = [first, *params[record.REGULARIZERS].split(record.JOINER)]
    name = " + ".join(term for term in terms if term != record.NO_TERM)
    return name if method in (_DEFAULT_METHOD, MAP) else f"{name} ({method})"


def _rounded(text: str) -> str:
    is_long = re.fullmatch(r"-?\d+\.\d{9,}(e-?\d+)?", text)
    return f"{float(text):.{_SHOWN_DIGITS}g}" if is_long else text
