import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from detectors.parity import watch_network
from huggingface_hub import constants

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors import module_of
from ovood_ros.errors import ModelError
from ovood_ros.runtime.stored import TextModel, store, stored_file, text_folder

DEFAULT = DetectorConfig(name="yolov8")
COMMIT = "c" * 40


@pytest.fixture(autouse=True)
def empty_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", len(self.server.body))
            self.end_headers()
            self.wfile.write(self.server.body[: self.server.cut])

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    torch.save({"weight": torch.ones(100)}, body := io.BytesIO())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.cut, server.requests = body.getvalue(), None, 0
        server.urls = {"yolov8l.pt": f"http://127.0.0.1:{server.server_port}/yolov8l.pt"}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["yolov8", "yolo_world", "mdetr"])
@pytest.mark.parametrize("weights", ["", "owner/repo/model.pt"])
def test_loading_never_downloads_and_says_what_to_do(name, weights, monkeypatch):
    attempts = watch_network(monkeypatch)
    with pytest.raises(ModelError, match=r"run 'ovood fetch'.*detector\.weights"):
        stored_file(DetectorConfig(name=name, weights=weights), module_of(name).URLS)
    assert not attempts


@pytest.mark.parametrize("name", ["yolov8", "yolo_world", "mdetr"])
def test_fetch_downloads_a_file_once_and_loading_finds_it(name, server, tmp_path, monkeypatch):
    module, config = module_of(name), DetectorConfig(name=name, text_weights=str(tmp_path))
    monkeypatch.setattr(module, "URLS", dict.fromkeys(module.URLS, server.urls["yolov8l.pt"]))
    for _ in range(2):
        module.fetch(config)
    assert stored_file(config, module.URLS).read_bytes() == server.body
    assert server.requests == 1


def test_a_download_that_breaks_off_leaves_nothing(server):
    server.cut = 500
    with pytest.raises(ModelError, match="cannot download"):
        stored_file(DEFAULT, server.urls, download=True)
    assert not list(store().iterdir())


@pytest.mark.parametrize("weights", ["yolov8q.pt", "./a/b/gone.pt", "https://a.invalid/b.pt", "/"])
def test_another_name_is_refused_with_the_choices(weights):
    with pytest.raises(ModelError, match=r"is no file; give a path.*yolov8l\.pt"):
        stored_file(DetectorConfig(weights=weights), {"yolov8l.pt": ""})


def test_hub_names_are_found_in_the_hubs_cache(tmp_path, monkeypatch):
    attempts = watch_network(monkeypatch)
    snapshot = tmp_path / "hub/models--owner--repo/snapshots" / COMMIT
    snapshot.mkdir(parents=True)
    (snapshot / "best.pt").touch()
    config = DetectorConfig(weights="owner/repo/best.pt", revision=COMMIT)
    assert stored_file(config, {}) == snapshot / "best.pt"
    assert text_folder(config, TextModel("owner/repo", COMMIT, ["*.pt"])) == snapshot
    assert not attempts
