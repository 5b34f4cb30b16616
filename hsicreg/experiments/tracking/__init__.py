"""MLflow. Import it only through this package, which first turns its telemetry off."""

from hsicreg.experiments.tracking.store import open_client
from hsicreg.experiments.tracking.tracker import Tracker

__all__ = ["Tracker", "open_client"]
