"""`hsicreg ui`: MLflow's pages for this folder's store, on loopback."""

import argparse
import os
import socket
import sys

from hsicreg.errors import InputError
from hsicreg.experiments.tracking import store

HOST = "127.0.0.1"


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hsicreg ui", description="Browse the runs in MLflow.")
    parser.add_argument("--port", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--tracking-uri", help="default: MLFLOW_TRACKING_URI, or mlflow.db")
    options = parser.parse_args(argv)
    uri = store.store_uri(options.tracking_uri)
    if uri.startswith(("http://", "https://")):
        print(f"The runs are on a server, which has its own pages: {store.address(uri)}")
        return
    store.require_store(uri)
    try:
        socket.create_server((HOST, options.port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {options.port} is not free ({error}). Change --port.") from None
    print(
        f"Serving {store.address(uri)} at http://{HOST}:{options.port} in a few seconds. "
        "Ctrl-C stops it.",
        flush=True,
    )
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", uri]
    command += ["--host", HOST, "--port", str(options.port), "--workers", "1"]
    # Replacing this process lets Ctrl-C and kill reach the server itself.
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | store.environment()
    os.execve(sys.executable, command, environment)
