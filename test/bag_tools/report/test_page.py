import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from recordings import drive, write_video
from trees import CRATE, STRAY, obstacle_track, small_track

from bag_tools.datasets import Sample, Truth
from bag_tools.report.cards import MAX_CARDS
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import STEPS, judge
from bag_tools.scoring.protocol import Protocol
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Result

MARKUP = "<script>alert(1)<"
PROBE = """<iframe src="report.html" width="%d" height="800" onload="
const page = this.contentDocument, all = (what) => [...page.querySelectorAll(what)];
document.body.textContent = [
  'pictures=' + all('img').filter((image) => image.naturalWidth > 0).length,
  'curves=' + all('polyline').filter((line) => line.getBBox().width > 100).length,
  'scripts=' + all('script').length,
  'requests=' + this.contentWindow.performance.getEntriesByType('resource').length,
  'overflow=' + (page.documentElement.scrollWidth > page.documentElement.clientWidth),
  page.body.innerText].join(' ')"></iframe>"""


@pytest.fixture
def browse(require, tmp_path):
    """What a real browser makes of a run's report, at a window's width."""
    browser = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not browser:
        require("no Chromium on the PATH")

    def shown(run, width):
        (run / "probe.html").write_text(PROBE % width)
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
        flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
        flags += " no-sandbox" * (os.geteuid() == 0)
        words = [browser, *(f"--{flag}" for flag in flags.split())]
        words += [f"--user-data-dir={tmp_path / 'profile'}", (run / "probe.html").as_uri()]
        return subprocess.run(words, capture_output=True, text=True, timeout=120, check=True).stdout

    return shown


def test_a_labelled_report_draws_in_a_browser_and_names_stay_text(ovood, browse, tmp_path):
    obstacle_track(small_track(tmp_path / "set"), {f"{MARKUP}_1": ([], [(STRAY, 0.9)])})
    ovood("detect", "set", "--out", "run", "--set", f"prompts={MARKUP}/script> red")
    ovood("score", "run", "--truth", "set")
    page = browse(tmp_path / "run", 390)
    assert "pictures=4 curves=5 scripts=0 requests=0 overflow=false" in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; red" in page and "&lt;_1" in page
    for words in (
        "Lost by: threshold",
        "Lost by: detector",
        "Let through by: road filter",
        "Recall by size",
        "p99",
    ):
        assert words in page


def test_with_no_labels_the_report_has_a_timeline_and_events(ovood, browse, tmp_path):
    write_video(tmp_path / f"{MARKUP}.mp4", drive(20, visible=range(5, 15)))
    ovood("detect", f"{MARKUP}.mp4", "--out", "run")
    page = browse(tmp_path / "run", 1200)
    assert "pictures=1 curves=2 scripts=0 requests=0 overflow=false" in page
    assert "Timeline" in page and "Event 1" in page and "0:00.5 to " in page


def test_galleries_are_capped_and_outlive_their_frames(ovood, tmp_path):
    obstacle_track(tmp_path / "set", {str(n): ([CRATE], []) for n in range(MAX_CARDS + 2)})
    ovood("detect", "set", "--out", "run")
    (tmp_path / "set/images/3.webp").unlink()
    ovood("score", "run", "--truth", "set")
    page = (tmp_path / "run/report.html").read_text()
    assert f"{MAX_CARDS} of {MAX_CARDS + 2}" in page and "cannot be read" in page
    assert page.count("<img") == MAX_CARDS - 1 and not re.search(
        r"\bnan\b|https?:", re.sub('src="[^"]*"', "", page)
    )


def test_a_set_with_no_objects_still_has_a_report(ovood, tmp_path):
    ovood("detect", obstacle_track(tmp_path / "set", {"a": ([], [(CRATE, 0.9)])}), "--out", "run")
    ovood("score", "run", "--truth", "set")
    assert "Let through by: threshold" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize(
    ("fate", "name"),
    [
        (Fate.BELOW_THRESHOLD, "threshold"),
        (Fate.OFF_ROAD, "road filter"),
        (Fate.ROAD_USER, "road-user rule"),
    ],
)
def test_a_miss_names_the_step_that_took_its_strongest_candidate(fate, name):
    found = Detections.of([CRATE, CRATE], [0.1, 0.75], ["a", "b"])
    found = replace(
        found, scores=np.array([0.1, 0]), fates=np.array([Fate.BELOW_THRESHOLD, fate], np.uint8)
    )
    record = FrameRecord("", 0, result=Result(found))
    ((step, score),) = judge(Sample("a", Path()), Truth.of([CRATE]), record, Protocol()).losses
    assert (step, score) == (name, 0.75)


def test_every_fate_has_a_step():
    assert STEPS.keys() == set(Fate)
