"""`hsicreg report`: a page, tables and figures from sweeps in MLflow."""

from hsicreg.experiments.report.command import main

__all__ = ["main"]
