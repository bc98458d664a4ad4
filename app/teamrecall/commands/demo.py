"""`demo`: a server on a scratch store with sample data."""

import signal
import sys
import tempfile
from pathlib import Path

from teamrecall.commands.common import read_settings
from teamrecall.config import Settings


def demo() -> None:
    """Serve a scratch store with a sample team, to look at the dashboard. It is deleted on exit."""
    from teamrecall import main, serving
    from teamrecall.commands.sample_team import LEAD, play_history

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the scratch store is deleted then too
    with tempfile.TemporaryDirectory(prefix="teamrecall-demo-") as scratch:
        folders = {"memories_dir": Path(scratch).resolve() / "memories", "data_dir": Path(scratch) / "data"}
        alone = {"host": "127.0.0.1", "git": "off", "database_url": "", "workers": 1}
        alone |= {name: "" for name in Settings.model_fields if name.startswith(("oidc_", "public_url"))}
        settings = read_settings().model_copy(update=folders | alone | {"leads": LEAD})
        print("Playing ten weeks of a sample team's saves and recalls…", flush=True)
        services = main.wire(settings)
        play_history(services)
        serving.serve(services)
