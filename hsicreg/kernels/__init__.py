"""Kernel functions, and their matrices as operators at any size."""

from hsicreg.kernels.functions import KERNELS, Kernel, median_distance
from hsicreg.kernels.matrices import kernel_operator
from hsicreg.kernels.nystrom import landmarks, surrogate_factor

__all__ = [
    "KERNELS",
    "Kernel",
    "kernel_operator",
    "landmarks",
    "median_distance",
    "surrogate_factor",
]
