"""A broken plugin is reported by its package's name, and every other term keeps working."""

import shutil

import numpy as np
import pytest

from hsicreg import EmbeddingWarning, InputError, PluginError, RegularizedEmbedding, load, save
from hsicreg.hooks.registry import registry

X = np.random.default_rng(0).random((60, 3))
GOOD = """
from hsicreg import LowRank, Regularizer, hookimpl, load, save

class Mine(Regularizer):
    gain: float = 1.0

    def operator(self, problem):
        return LowRank(problem.X * self.gain)

@hookimpl
def hsicreg_regularizers():
    return {"mine": Mine}
"""
BROKEN = {
    "import failure": ("import a_module_that_is_absent", "a_module_that_is_absent"),
    "syntax error": ("def", "SyntaxError"),
    "exit on import": ("raise SystemExit(3)", "SystemExit"),
    "misspelt hook": (GOOD.replace("_regularizers", "_regularisers"), "hsicreg_regularisers"),
    "unmarked hook": (GOOD.replace("@hookimpl", ""), "hookimpl"),
    "raising hook": (GOOD.replace('{"mine": Mine}', "1 / 0"), "ZeroDivisionError"),
    "list for a dict": (GOOD.replace('{"mine": Mine}', "[Mine]"), "list"),
    "used name": (GOOD.replace('"mine"', '"hsic"'), "'hsic'.*already"),
    "wrong kind": (GOOD.replace("_regularizers", "_local_terms"), "LocalTerm"),
    "misspelt method": (GOOD.replace("def operator", "def operater"), "complete subclass"),
}


@pytest.mark.parametrize(("source", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_package_that_cannot_load_spoils_only_itself(install, source, cause):
    install("zz-good", GOOD)
    install("aa-broken", source)
    with pytest.warns(EmbeddingWarning, match=f"'aa-broken'.*{cause}"):
        found = registry()
    assert len(found.problems) == 1
    assert [found.regularizers[name].package for name in ("hsic", "mine")] == ["hsicreg", "zz-good"]
    model = RegularizedEmbedding(regularizers=["hsic", "mine"]).fit(X)
    assert model.lambdas_["mine"] > 0
    with pytest.raises(InputError, match="aa-broken"):
        RegularizedEmbedding(regularizers=["theirs"]).fit(X)


@pytest.mark.parametrize(
    ("result", "fault"),
    [
        ("LowRank(problem.X[1:])", r"shape \(59, 59\)"),
        ("problem.X", r"shape \(60, 3\)"),
        ("None", "NoneType"),
        ("LowRank(problem.X * float('nan'))", "NaN"),
        ("problem.labels", "AttributeError"),
    ],
)
def test_a_wrong_result_is_blamed_on_its_package(install, result, fault):
    install("my-terms", GOOD.replace("LowRank(problem.X * self.gain)", result))
    with pytest.raises(PluginError, match=f"'my-terms'.*{fault}"):
        RegularizedEmbedding(regularizers=["hsic", "mine"]).fit(X)
    assert RegularizedEmbedding().fit_transform(X).shape == (60, 2)


@pytest.fixture
def orphan(install, tmp_path):
    """Saves a model that uses a plugin, then uninstalls the plugin."""

    def orphan(**params):
        installed = install("my-terms", GOOD)
        model = RegularizedEmbedding(regularizers=["mine"]).set_params(**params)
        save(model.fit(X), tmp_path / "model.hsicreg")
        shutil.rmtree(installed)
        registry.cache_clear()
        return tmp_path / "model.hsicreg"

    return orphan


@pytest.mark.parametrize("params", [{}, {"regularizers__mine__gain": 2}], ids=["name", "object"])
def test_a_model_names_the_plugin_that_it_lacks(orphan, params):
    with pytest.raises(PluginError, match=r"'mine' of the package 'my-terms'.*Install"):
        load(orphan(**params))


def test_a_model_says_why_its_plugin_is_broken(orphan, install):
    path = orphan()
    install("my-terms", "import a_module_that_is_absent")
    with pytest.warns(EmbeddingWarning), pytest.raises(PluginError, match="that_is_absent"):
        load(path)


def test_a_plugin_that_changed_its_fields_is_named(orphan, install):
    path = orphan(regularizers__mine__gain=2)
    install("my-terms", GOOD.replace("gain", "amplitude"))
    with pytest.raises(PluginError, match=r"gain.*'my-terms'"):
        load(path)


def test_a_namesake_from_another_package_is_pointed_out(orphan, install):
    path = orphan()
    install("other-terms", GOOD)
    with pytest.warns(EmbeddingWarning, match=r"'my-terms'.*'other-terms'"):
        load(path)
