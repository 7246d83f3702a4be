import threading
from pathlib import Path

import pytest
from fakes import scene
from recordings import camera, write_rosbag2
from werkzeug.serving import make_server

from bag_tools.review.catalog import Catalog
from bag_tools.review.server import build_app
from bag_tools.runs.folder import Run

# A box, its score, and the frames that show it. The last is under the threshold.
THINGS = [
    ((20, 100, 60, 140), 0.9, range(2, 10)),
    ((120, 100, 160, 140), 0.6, range(6, 14)),
    ((220, 100, 260, 140), 0.75, range(12, 20)),
    ((270, 140, 300, 170), 0.1, range(3, 9)),
]


@pytest.fixture
def run(ovood):
    """Three events, whose scores put them in the order 1, 3, 2, and one near miss."""
    frames = [
        scene(*((box, score) for box, score, shown in THINGS if index in shown), seed=index)
        for index in range(24)
    ]
    ovood("detect", write_rosbag2(Path("drive"), camera(frames)), "--out", "run")
    return Run("run")


@pytest.fixture
def serve():
    """Serves a run from a thread, and returns the page's address."""
    servers = []

    def start(run):
        server = make_server("127.0.0.1", 0, build_app(Catalog(run), "token"), threaded=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.port}/token/"

    yield start
    for server in servers:
        server.shutdown()
