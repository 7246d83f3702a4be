import math
import socket
from dataclasses import replace

import pytest

from bag_tools.report.objects import event_facts
from bag_tools.review.catalog import Catalog, Item
from bag_tools.review.near_misses import NearMisses
from bag_tools.review.server import build_app, listen
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts import read_labels
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Result

YES = {"changes": [{"key": "event-1", "real": True, "was": None}]}


@pytest.fixture
def client(run):
    return build_app(Catalog(run), "token").test_client()


def test_only_the_page_itself_is_answered(run, client):
    for path in ("/", "/items", "/wrong/items", "/tokenx/", "/é/", "/static/review.js"):
        assert client.get(path).status_code == 403
    for headers in (
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.invalid", "Origin": "http://rebound.invalid"},
    ):
        assert client.get("/token/pictures/0/0", headers=headers).status_code == 403
        assert client.post("/token/labels", json=YES, headers=headers).status_code == 403
    assert read_labels(run) == []
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/token/labels", json=YES, headers=tunnel).status_code == 200
    assert len(read_labels(run)) == 1


def test_bad_requests_change_nothing(run, client):
    unknown = {"key": "event-9", "real": True, "was": None}
    for path, body, status in (
        ("labels", {"changes": [*YES["changes"], unknown]}, 404),
        ("labels", {"changes": [{"key": "event-1", "real": "no", "was": None}]}, 400),
        ("boxes/0/24", {"box_xyxy": [0, 0, 9, 9]}, 404),
        ("boxes/1/0", {"box_xyxy": [0, 0, 9, 9]}, 404),
        ("boxes/0/0", {"box_xyxy": [0, 0, 9, math.nan]}, 400),
        ("boxes/0/0", {"box_xyxy": [400, 0, 500, 50]}, 400),
    ):
        assert client.post(f"/token/{path}", json=body).status_code == status
    assert read_labels(run) == []
    client.post("/token/boxes/0/0", json={"box_xyxy": [400, 50, 300, -5]})
    assert [label.box_xyxy for label in read_labels(run)] == [(300, 0, 320, 50)]


def test_it_listens_on_loopback_and_names_a_port_that_is_taken(run, ovood):
    with listen(0) as taken:
        host, port = taken.getsockname()
        assert (host, taken.family) == ("127.0.0.1", socket.AF_INET)
        assert f"cannot listen on port {port}" in ovood("review", "run", "--port", port, code=2)
    assert "no run folder" in ovood("review", "drive", code=2)


def test_an_event_shows_what_is_known_of_it_in_metres(run):
    catalog = Catalog(run)
    item = catalog.items["event-1"]
    assert "Closest" not in item.facts and catalog.row(item)["distance"] is None
    known = {"first_seen_m": 41.0, "closest_m": 8.26, "in_path": False, "min_ttc_s": 1.5}
    event = replace(item.found, sizes_m=[(0.5, 0.25)], **known)
    assert event_facts(event).items() > {
        *(("First seen at", "41.0 m"), ("Closest", "8.3 m"), ("In the path", "no")),
        *(("Width", "0.50 m"), ("Height", "0.25 m"), ("Least time to contact", "1.5 s")),
    }
    assert catalog.row(Item(item.subject, event))["distance"] == 8.26


def test_a_near_miss_is_offered_once_and_not_if_it_became_an_event():
    boxes = [(0, 0, 20, 20), (50, 0, 70, 20), (100, 0, 120, 20)]
    misses = NearMisses(threshold=0.5)
    for index, scores in enumerate([(0.2, 0.2, 0.001), (0.4, 0.3, 0.001), (0.3, 0.9, 0.001)]):
        found = Detections.of(boxes, scores, ["a"] * 3)
        result = Result(found.marked(found.scores < 0.5, Fate.BELOW_THRESHOLD))
        misses.add(FrameRecord("s", index, time_ns=index * 10**8, result=result), {})
    (miss,) = misses.strongest()
    assert (miss.box_xyxy, miss.index, miss.frames) == (boxes[0], 1, 3)
