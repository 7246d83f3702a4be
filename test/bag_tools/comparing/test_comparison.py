import shutil

import pytest
from fakes import scene
from recordings import write_video
from trees import CRATE, STRAY, TYRE, metrics_of, obstacle_track, save


@pytest.fixture
def detect(ovood, tmp_path):
    """Twelve frames, each with a crate and a fainter stray; the first also has a faint tyre."""
    frames = {f"f{n}": ([CRATE], [(CRATE, 0.9), (STRAY, 0.2)]) for n in range(12)}
    frames["f0"] = ([CRATE, TYRE], [(CRATE, 0.9), (TYRE, 0.4)])
    obstacle_track(tmp_path / "set", frames)

    def run(name, threshold=0.3, source="set"):
        ovood("detect", source, "--out", name, "--set", f"threshold={threshold}")

    run("a")
    return run


def test_a_dataset_and_its_bag_are_the_same_frames_and_differ_by_exactly_nothing(
    ovood, detect, tmp_path
):
    ovood("convert", "set", "--out", "bag")
    detect("b", source="bag")
    ovood("score", "a", "--truth", "set")
    ovood("score", "b", "--truth", "bag")
    assert "PASS" in ovood("compare", "a", "b", "--max-drop", "0", "--out", "c.json")
    tree = metrics_of(tmp_path, "c.json")
    assert tree["figures"]["AP"] == {"A": 1, "B": 1, "difference": 0, "low": 0, "high": 0}
    assert (tree["config"], tree["changed_frames"]) == ({}, [])


@pytest.mark.parametrize(
    ("threshold", "figure"), [(0.95, "recall"), (0.1, "false_alarms_per_frame")]
)
def test_the_gate_fails_a_worse_threshold_although_ap_is_the_same(ovood, detect, threshold, figure):
    detect("b", threshold)
    assert f"FAIL: B is worse in {figure}" in ovood("compare", "a", "b", "--truth", "set", code=1)
    ovood("compare", "a", "b", "--truth", "set", "--gate", "ap")
    ovood("compare", "b", "a", "--truth", "set")


def test_one_lost_object_of_13_is_within_chance_but_over_the_default_limit(ovood, detect, tmp_path):
    detect("b", 0.5)
    said = ovood("compare", "a", "b", "--truth", "set", "--out", "c.json", code=1)
    assert "FAIL: B is worse in recall" in said
    tree = metrics_of(tmp_path, "c.json")
    assert tree["config"] == {"threshold": [0.3, 0.5]}
    assert tree["changed_frames"] == [{"frame": "f0", "lost": 1, "gained": 0, "FP_A": 0, "FP_B": 0}]
    recall = tree["figures"]["recall"]
    assert recall["low"] < recall["difference"] == pytest.approx(-1 / 13) and recall["high"] == 0
    for limit, code in ("0.05", 1), ("0.1", 0), ("inf", 0):
        ovood("compare", "a", "b", "--truth", "set", "--max-drop", limit, code=code)


@pytest.mark.parametrize(("frames", "code"), [(49, 1), (50, 0)])
@pytest.mark.parametrize("change", ["miss", "false alarm"])
def test_the_default_limit_is_one_in_fifty(ovood, tmp_path, change, frames, code):
    labelled = {f"f{n}": ([CRATE], [(CRATE, 0.9)]) for n in range(frames)}
    faint = [(CRATE, 0.4)] if change == "miss" else [(CRATE, 0.9), (STRAY, 0.4)]
    obstacle_track(tmp_path / "set", labelled | {"f0": ([CRATE], faint)})
    for name, threshold in zip("ab" if change == "miss" else "ba", (0.3, 0.5), strict=True):
        ovood("detect", "set", "--out", name, "--set", f"threshold={threshold}")
    ovood("compare", "a", "b", "--truth", "set", code=code)


def test_other_protocols_and_other_labels_are_refused(ovood, detect, tmp_path):
    for name in "bc":
        shutil.copytree(tmp_path / "a", tmp_path / name)
    ovood("score", "a", "--truth", "set")
    ovood("score", "b", "--truth", "set", "--region", "road")
    assert "different protocols" in ovood("compare", "a", "b", code=2)
    (tmp_path / "set/labels_masks/f3_labels_semantic.png").unlink()
    assert "has changed" in ovood("compare", "a", "c", code=2)
    ovood("score", "c", "--truth", "set")
    assert "different labels" in ovood("compare", "a", "c", code=2)


def test_fewer_frames_or_other_pixels_are_refused(ovood, detect, tmp_path):
    (tmp_path / "set/images/f11.webp").unlink()
    (tmp_path / "set/labels_masks/f11_labels_semantic.png").unlink()
    detect("b")
    assert "frame f11 of set, b has no more" in ovood("compare", "a", "b", code=2)
    save(tmp_path / "set/images/f1.webp", scene(seed=99))
    detect("c")
    assert "f1 of set, which differs" in ovood("compare", "b", "c", code=2)


def test_with_no_labels_it_gives_rates_and_the_events_that_one_run_has(ovood, tmp_path):
    blobs = [(CRATE, 0.9), (STRAY, 0.5)]
    for name in ("x.mp4", "y.mp4"):
        write_video(
            tmp_path / name, (scene(*blobs[: 1 + (name == "x.mp4")], seed=n) for n in range(10))
        )
    ovood("detect", "x.mp4", "y.mp4", "--out", "a")
    ovood(
        "detect",
        "y.mp4",
        "x.mp4",
        "--out",
        "b",
        "--set",
        "prompts=red:0.9",
        "--set",
        "threshold=0.79",
    )
    ovood("compare", "a", "b", "--out", "c.json")
    events = metrics_of(tmp_path, "c.json")["events"]
    assert [events[side]["events_per_hour"] for side in "AB"] == pytest.approx([5400, 3600])
    assert [event["source"] for event in events["A"]["only"]] == ["x.mp4"] and not events["B"][
        "only"
    ]
    ovood("compare", "a", "b", "--max-changed", "0", code=1)
    assert "need labels" in ovood("compare", "a", "b", "--max-drop", "0.1", code=2)
