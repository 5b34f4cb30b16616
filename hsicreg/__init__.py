"""Regularized spectral embeddings: the smallest eigenvectors of B = L - Σ λᵢ Rᵢ."""

from importlib.metadata import version
from importlib.util import find_spec

import lazy_loader

# Names are imported late, so that `hsicreg --help` need not wait for scikit-learn.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# Without the modules, so that `import *` does not replace a user's own `metrics` or `datasets`.
__all__ = [name for name in _names if not find_spec(f"{__name__}.{name}")]
__version__ = version("hsicreg")
