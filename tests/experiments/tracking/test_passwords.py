import base64
import http.server
import threading
from pathlib import Path

import cloudpickle
import pytest

from hsicreg.experiments.privacy import without_passwords
from hsicreg.experiments.sweeps.worker import Worker
from hsicreg.experiments.tracking import Tracker

SECRET = "hunter2"
ROLL = ["data=swiss_roll", "data.n_samples=40", "method=pca"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql://me:p@ss@db/x", "postgresql://me:***@db/x"),
        ("at mysql://me:a/b#c@db:1/x, twice", "at mysql://me:***@db:1/x, twice"),
        ("tracking.uri=mysql://me:two words@db/x", "tracking.uri=mysql://me:***@db/x"),
        ("postgresql://db/x?user=me&password=p&a=b", "postgresql://db/x?user=me&password=***&a=b"),
        ("http://localhost:5000/#/runs, or me@home", "http://localhost:5000/#/runs, or me@home"),
    ],
)
def test_a_password_is_hidden_in_any_form(text, shown):
    assert without_passwords(text) == shown


@pytest.fixture
def refusing_server():
    """Its port, and the credentials that it was given."""
    given = []

    class Refuse(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            given.append(base64.b64decode(self.headers["Authorization"].split()[1]).decode())
            self.send_error(401)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, given
        server.shutdown()


@pytest.mark.parametrize("mode", [["-m"], [], ["--cfg", "all"]])
def test_only_the_server_sees_the_password(hsicreg, refusing_server, monkeypatch, mode):
    port, given = refusing_server
    uri, run, pickles = f"http://me:{SECRET}@127.0.0.1:{port}", Worker.run, []

    def as_a_launcher_would(worker, *arguments):
        pickles.append(cloudpickle.dumps(worker))
        return run(worker, *arguments)

    monkeypatch.setattr(Worker, "run", as_a_launcher_would)
    monkeypatch.setattr(Tracker, "open_sweep", lambda *_: "parent")
    monkeypatch.setattr(
        "hsicreg.experiments.sweeps.sweep.Sweep._complete_record", lambda *_, **__: True
    )
    outcome = hsicreg(*mode, *ROLL, f"tracking.uri={uri}", "hydra.output_subdir=hydra")
    written = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not [text for text in (*written, *pickles) if SECRET.encode() in text]
    assert SECRET not in outcome.out + outcome.err
    assert "me:***@" in outcome.out + outcome.err
    assert set(given) == (set() if "--cfg" in mode else {f"me:{SECRET}"})
