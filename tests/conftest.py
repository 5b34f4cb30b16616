import os
import sys
import textwrap
import tomllib
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings

from hsicreg.hooks.registry import registry

EXAMPLE = Path(__file__).parents[1] / "plugins" / "example"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    # Workers that each start a thread for every core only slow each other down.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def user_cache(tmp_path_factory):
    """The tests have a cache directory of their own. They share only the compiled loops."""
    with pytest.MonkeyPatch.context() as patch:
        compiled = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()
        patch.setenv("NUMBA_CACHE_DIR", compiled)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("user_cache")))
        yield


def forget_plugins():
    registry.cache_clear()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a package look installed, as pip would: a module and a dist-info folder."""
    modules = []

    def install(package, source=None, module=None):
        module = module or package.replace("-", "_")
        site = tmp_path / f"site_{len(modules)}"
        info = site / f"{package.replace('-', '_')}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[hsicreg]\nterms = {module}\n")
        if source is not None:
            (site / f"{module}.py").write_text(textwrap.dedent(source))
        modules.append(module)
        sys.modules.pop(module, None)
        monkeypatch.syspath_prepend(site)
        forget_plugins()
        return info

    yield install
    for module in modules:
        sys.modules.pop(module, None)
    forget_plugins()


@pytest.fixture
def example(install, monkeypatch):
    """plugins/example, under the name and entry point that its pyproject.toml declares."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(EXAMPLE)
    install(project["name"], module=project["entry-points"]["hsicreg"]["example"])
