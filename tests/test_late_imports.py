import subprocess
import sys

import hsicreg


def loaded(code, *libraries):
    code += f"; import sys; print(*sorted({set(libraries)} & set(sys.modules)))"
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_the_commands_help_loads_no_large_library():
    assert loaded("import hsicreg.experiments.cli", "numpy", "hydra") == []


def test_a_small_fit_loads_neither_the_commands_libraries_nor_the_compiler():
    code = (
        "import hsicreg, numpy; X = numpy.random.default_rng(0).random((200, 3)); "
        "hsicreg.RegularizedEmbedding().fit(X).transform(X + 0.01)"
    )
    assert loaded(code, "sklearn", "hydra", "mlflow", "matplotlib", "numba") == ["sklearn"]


def test_names_and_public_modules_are_attributes():
    assert [name for name in dir(hsicreg) if not hasattr(hsicreg, name)] == []
    assert "RegularizedMap" in hsicreg.__all__ and "metrics" not in hsicreg.__all__
    assert hsicreg.__getattr__("metrics") is sys.modules["hsicreg.metrics"]
    assert not hasattr(hsicreg, "absent")
