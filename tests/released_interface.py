"""What programs may rely on: names, signatures, config keys and subcommands.

`python tests/released_interface.py > tests/fixtures/interface_COMMIT.json` records a release.
"""

import contextlib
import importlib
import inspect
import io
import json
import re

import yaml

from hsicreg.experiments import cli

MODULES = (
    "hsicreg",
    *(f"hsicreg.{name}" for name in ("cache", "checks", "datasets", "dependence", "kernels")),
    *(f"hsicreg.{name}" for name in ("metrics", "plot", "targets", "testing")),
    "hsicreg_plugins",
)
CHOICES = (
    *(f"data={name}" for name in ("digits", "file", "mnist", "swiss_roll", "swiss_hole")),
    *(f"data={name}" for name in ("gaussian_hat", "punctured_sphere", "twin_peaks")),
    "data=toroidal_helix",
    *(f"method={name}" for name in ("cv", "projection", "none", "pca", "kernel_pca", "lda")),
    "method=umap",
    *(f"local={name}" for name in ("lle", "hlle", "le", "none")),
    "regularizers=[label_hsic,surrogate_hsic]",
    "protocol=inductive",
    *(f"method={name}" for name in ("spectral", "map", "tsne")),
    *(f"local={name}" for name in ("auto", "adaptive")),
)


def parameters(function):
    """Each parameter's name, kind and default, in order."""
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in listed
    ]


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("hsicreg")]
    names = {name for base in ours for name in vars(base)}
    return sorted(name for name in names if not re.match(r"_|set_\w+_request", name))


def python_names():
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}:{name}"
            found[path] = parameters(value) if callable(value) else []
            for member in members(value) if inspect.isclass(value) else ():
                method = getattr(value, member)
                found[f"{path}.{member}"] = parameters(method) if inspect.isroutine(method) else []
    return found


def printed_by(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        cli.main(list(arguments))
    return text.getvalue()


def config(choice):
    def flat(node, prefix):
        if not isinstance(node, dict) or not node:
            return {prefix[:-1]: node}
        return {k: v for key in node for k, v in flat(node[key], f"{prefix}{key}.").items()}

    return flat(yaml.safe_load(printed_by(choice, "--cfg", "job")), "")


def flags(*command):
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", printed_by(*command, "--help"))))


if __name__ == "__main__":
    sections = {
        "python": python_names(),
        "config": {choice: config(choice) for choice in CHOICES},
        "flags": {"": flags()} | {name: flags(name) for name in cli.COMMANDS},
    }
    print(json.dumps(sections, separators=(",", ":")).replace('],"hsicreg', '],\n"hsicreg'))
