"""Changing a run's labels, and carrying them over to another run."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fakes import scene
from recordings import camera, write_images, write_rosbag2

from bag_tools.runs.folder import Run
from bag_tools.runs.verdicts import parse_verdicts, read_labels, verdict_examples
from bag_tools.runs.verdicts.journal import Subject
from bag_tools.runs.verdicts.sheet import Sheet
from bag_tools.runs.verdicts.store import Store
from ovood_ros.errors import InputError

FAINT, STRONG, WEAK = (20, 100, 60, 140), (120, 100, 160, 140), (220, 100, 260, 140)


@pytest.fixture
def first(ovood):
    """The run `a`, in which event 1 is at STRONG and event 2 at WEAK."""
    things = [(FAINT, 0.09), (STRONG, 0.9), (WEAK, 0.33)]
    write_rosbag2(Path("drive"), camera(scene(*things, seed=seed) for seed in range(12)))
    ovood("detect", "drive", "--out", "a")


def box(origin, box_xyxy, index=6):
    return Subject(origin=origin, source="drive", index=index, box_xyxy=box_xyxy)


def decide(run, subject, real, time_ns=1):
    store = Store(Run(run))
    subject = Subject.of(store.event(subject)) if isinstance(subject, int) else subject
    with store.changing() as decisions:
        decisions[subject.key] = subject.judged(real, time_ns)


def verdicts(run):
    """By the event's box."""
    return {label.box_xyxy: label.real for label in read_labels(Run(run)) if label.event}


def test_saving_changes_only_the_rows_of_its_verdicts(tmp_path):
    path = tmp_path / "events.csv"
    head = b"\xef\xbb\xbfsep=;\r\nnote;Verdict;Event\r\n"
    path.write_bytes(head + b'"a;\nStra\xdfe";;2\r\n"x";WAHR;1,00\r\nSum;;')
    path.chmod(0o664)
    Sheet(path).save({2: False, 5: True})
    wanted = b'"a;\nStra\xdfe";no;2\r\n"x";WAHR;1,00\r\nSum;;\r\n;yes;5\r\n'
    assert path.read_bytes() == head + wanted and path.stat().st_mode & 0o777 == 0o664


def test_examples_hold_drawn_boxes_and_near_misses(first):
    decide("a", box("near_miss", FAINT), False)
    decide("a", box("near_miss", WEAK), True)
    decide("a", box("drawn", (222, 100, 260, 140)), True)
    decide("a", removed := box("drawn", (0, 0, 9, 9)), True)
    decide("a", removed, None)
    (example,) = verdict_examples(Run("a"))
    assert (example.index, example.hazards_xyxy.tolist()) == (6, [[222, 100, 260, 140]])
    assert example.false_alarms_xyxy.tolist() == [list(FAINT)]


def test_labels_outlive_a_cut_line_a_lost_table_and_resuming(first, ovood):
    decide("a", 1, True)
    with Path("a/labels.jsonl").open("a") as journal:
        journal.write('{"origin": "dra')
    Path("a/events.csv").unlink()
    decide("a", box("drawn", FAINT), True)
    ovood("detect", "drive", "--out", "a", "--resume")
    assert parse_verdicts(Path("a/events.csv")) == {1: True} and len(read_labels(Run("a"))) == 2
    Path("a/labels.jsonl").write_text("{}\n")
    with pytest.raises(InputError, match=r"labels\.jsonl, line 1, cannot be read"):
        read_labels(Run("a"))


def test_writers_at_the_same_time_lose_nothing(first):
    subjects = [1, 2, *(box("drawn", FAINT, index) for index in range(10))]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda subject: decide("a", subject, True), subjects))
    assert len(read_labels(Run("a"))) == 12


def test_labels_follow_their_objects_into_a_later_run(first, ovood):
    Path("a/events.csv").write_text("event,verdict\n1,yes\n2,no\n")
    decide("a", box("drawn", FAINT), True)
    said = ovood("detect", "drive", "--out", "b", "--set", "threshold=0.05", "--start", "0.2")
    assert "Carried over 4 labels from" in said
    assert verdicts("b") == {FAINT: True, STRONG: True, WEAK: False}
    assert "Carried over from a: 4 labels" in Path("b/report.html").read_text()

    shutil.rmtree("a")
    ovood("detect", "drive", "--out", "c", "--set", "threshold=0.88")
    gone = [label for label in read_labels(Run("c")) if label.box_xyxy == WEAK]
    assert [(g.real, g.event, Path(g.carried_from).name) for g in gone] == [(False, None, "a")]
    ovood("detect", "drive", "--out", "d", "--no-carry")
    assert read_labels(Run("d")) == []


def test_what_was_decided_in_a_run_is_never_replaced(first, ovood):
    for event in (1, 2):
        decide("a", event, True, time_ns=10)
    ovood("detect", "drive", "--out", "b")
    decide("b", 1, False, time_ns=20)
    for event in (1, 2):
        decide("a", event, None, time_ns=30)
    ovood("detect", "drive", "--out", "b", "--resume")
    assert verdicts("b") == {STRONG: False}
    Path("b/events.csv").write_text("event,verdict\n2,no\n")
    for event in (1, 2):
        decide("a", event, True, time_ns=2**62)
    ovood("detect", "drive", "--out", "b", "--resume")
    assert verdicts("b") == {WEAK: False}


def test_of_several_runs_the_newest_verdict_is_carried_and_none_comes_back(first, ovood):
    ovood("detect", "drive", "--out", "b", "--set", "threshold=0.05")
    decide("a", 1, True, time_ns=20), decide("b", 1, False, time_ns=10)
    decide("a", 2, True, time_ns=11), decide("b", 2, False, time_ns=21)
    decide("a", box("near_miss", FAINT), True, time_ns=12)
    ovood("detect", "drive", "--out", "c", "--set", "threshold=0.05")
    assert verdicts("c") == {STRONG: True, WEAK: False, FAINT: True}
    assert "Carried" not in ovood("detect", "drive", "--out", "a", "--resume")


def test_a_moved_recording_is_known_and_another_of_its_name_is_not(first, ovood):
    decide("a", 1, True), decide("a", box("drawn", FAINT), True)
    Path("moved").mkdir(), Path("other").mkdir()
    shutil.move("drive", "moved")
    ovood("detect", "moved/drive", "--out", "moved/run", "--carry-from", "a")
    assert len(read_labels(Run("moved/run"))) == 2
    write_rosbag2(Path("other/drive"), camera(scene((STRONG, 0.9), seed=s) for s in range(12)))
    ovood("detect", "other/drive", "--out", "b")
    assert read_labels(Run("b")) == []


def test_stills_are_paired_by_name_and_a_broken_table_is_only_a_warning(ovood):
    write_images(Path("photos"), [scene((STRONG, 0.9))], ["z.png"])
    ovood("detect", "photos", "--out", "a")
    decide("a", 1, False)
    write_images(Path("photos"), [scene((STRONG, 0.9), (WEAK, 0.6))], ["new.png"])
    ovood("detect", "photos", "--out", "b")
    assert parse_verdicts(Path("b/events.csv")) == {3: False}
    Path("a/events.csv").write_text("event,verdict\n1,perhaps\n")
    assert "'perhaps' is no verdict" in ovood("detect", "photos", "--out", "c")
