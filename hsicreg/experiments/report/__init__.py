"""`hsicreg report`: a page, tables and figures from sweeps in MLflow."""
