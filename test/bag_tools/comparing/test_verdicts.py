"""Comparisons on verdicts, and of a fit on frames that it has seen."""

import shutil
from dataclasses import replace

import pytest
from blob_runs import draw, judge
from fakes import scene
from recordings import camera, write_rosbag2
from trees import CRATE, STRAY, TYRE, coco, metrics_of, write_json

from bag_tools.runs.folder import Run

EVENTS = [(CRATE, 0.95, range(40)), (STRAY, 0.4, range(5, 12)), (TYRE, 0.7, range(45, 52))]
"""At 10 Hz. A threshold of 0.6 loses the stray, and one of 0.88 the tyre too."""


@pytest.fixture(scope="module")
def made():
    """The runs so far by their thresholds, since detecting takes longer than comparing."""
    return {}


@pytest.fixture
def detect(ovood, tmp_path, tmp_path_factory, made):
    """Makes run `a`, and returns a function that makes one whose fit has seen these frames."""
    frames = (
        scene(*[(box, score) for box, score, span in EVENTS if n in span], seed=n)
        for n in range(52)
    )
    write_rosbag2(tmp_path / "drive", camera(frames))

    def run(name, threshold, seen=()):
        if threshold in made:
            shutil.copytree(made[threshold], tmp_path / name)
        else:
            ovood("detect", "drive", "--out", name, "--set", f"threshold={threshold}", "--no-carry")
            made[threshold] = shutil.copytree(
                tmp_path / name, tmp_path_factory.mktemp("run") / name
            )
        records = Run(tmp_path / name).records()
        lines = [replace(r, seen="fit" * (r.index in seen)).to_line() for r in records]
        (tmp_path / name / "frames.jsonl").write_bytes(b"".join(lines))
        return tmp_path / name

    run("a", 0.3)
    return run


def compared(ovood, tmp_path, *words, code=0):
    (tmp_path / "c.json").unlink(missing_ok=True)
    said = ovood("compare", *words, "--out", "c.json", code=code)
    return metrics_of(tmp_path, "c.json"), said


def test_the_verdicts_of_either_run_count_once_and_a_drawn_box_is_a_hazard(ovood, detect, tmp_path):
    judge(detect("b", 0.6), "yes", "yes")
    judge(tmp_path / "a", "yes", "no")
    draw(tmp_path / "a", 20, (250, 100, 270, 130))
    tree, said = compared(ovood, tmp_path, "a", "b")
    assert tree["verdicts"]["all"] == {
        "hazards": {"judged": 3, "A": 2, "B": 2},
        "false_alarms": {"judged": 1, "A": 1, "B": 0},
    }
    assert tree["verdicts"]["unjudged_events"] == {"A": 0, "B": 0} and "PASS" in said
    assert [event["verdict"] for event in tree["events"]["A"]["only"]] == ["no"]
    assert "B raises 1 false alarms, and A 0" in ovood("compare", "b", "a", code=1)
    ovood("compare", "b", "a", "--gate", "recall")
    assert "AP cannot be gated" in ovood("compare", "a", "b", "--gate", "AP", code=2)


def test_a_lost_hazard_fails_unless_the_runs_disagree_about_it(ovood, detect, tmp_path):
    b = detect("b", 0.88)
    judge(tmp_path / "a", "yes", "no", "yes")
    assert "FAIL: B finds 1 of 2 real hazards" in ovood("compare", "a", "b", code=1)
    ovood("compare", "a", "b", "--max-drop", "0.5")
    ovood("compare", "a", "b", "--max-changed", "2")
    draw(b, 48, TYRE, "near_miss", real=False)
    assert compared(ovood, tmp_path, "a", "b")[0]["verdicts"]["contradictory"] == 1


def test_a_blind_run_does_not_pass_on_verdicts_that_are_all_no(ovood, detect, tmp_path):
    detect("b", 0.99)
    judge(tmp_path / "a", "", "no")
    assert "UNPROVEN: no real hazard has been judged" in ovood("compare", "a", "b", code=3)


def test_a_fit_cannot_pass_on_the_tracks_that_it_learned_from(ovood, detect, tmp_path):
    """It keeps the one hazard that it was taught, and has lost another that nobody judged."""
    detect("b", 0.88, seen=[6])
    judge(tmp_path / "a", "yes", "no")
    draw(tmp_path / "a", 38, CRATE)  # Over 2 s later, but on the same track.
    tree, said = compared(ovood, tmp_path, "a", "b", code=3)
    assert "UNPROVEN: a fit has seen every real hazard" in said and "* Too good" in said
    assert tree["verdicts"]["unseen"]["hazards"]["judged"] == 0
    assert [event["seen"] for event in tree["events"]["A"]["only"]] == [False, True]
    draw(tmp_path / "a", 42, (250, 100, 270, 130))
    assert "neither run raises any real hazard" in ovood("compare", "a", "b", code=3)
    judge(tmp_path / "a", "yes", "no", "yes")
    said = ovood("compare", "a", "b", "--max-drop", "0.4", code=1)
    assert "FAIL: B finds 0 of 2 real hazards that no fit has seen" in said


def test_with_labels_a_fit_is_also_held_to_the_frames_that_are_new_to_it(ovood, detect, tmp_path):
    real = EVENTS[::2]
    labels = {(n, f"{n}"): [(box, "x") for box, _, span in real if n in span] for n in range(52)}
    write_json(tmp_path / "truth.json", coco(labels))
    words = "--truth", "truth.json", "--max-drop", "inf"
    detect("b", 0.6, seen=[6])
    tree, said = compared(ovood, tmp_path, "a", "b", *words)
    assert tree["unseen"]["frames"] == 12 and "The 12 of them that are new to both" in said
    assert tree["unseen"]["figures"]["false_alarms_per_frame"]["difference"] == 0
    detect("c", 0.6, seen=[6, 50])
    assert "UNPROVEN" in ovood("compare", "a", "c", *words, code=3)
    assert "but a fit has seen every frame" in ovood("compare", "c", "c", *words)
