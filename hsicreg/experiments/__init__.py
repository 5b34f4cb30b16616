"""The `hsicreg` command: the only code that imports Hydra or MLflow."""
