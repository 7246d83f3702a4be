import errno
import json
import os
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import yaml
from fakes import BlobDetector, scene
from recordings import (
    camera,
    compressed,
    drive,
    outcome,
    png,
    raw,
    time_ns,
    write_images,
    write_rosbag2,
    write_video,
)

from bag_tools.bags.reader import Bag
from bag_tools.bags.types import header, message
from bag_tools.runs import making, part
from bag_tools.runs.checkpoint import Checkpoint
from bag_tools.runs.folder import Run
from ovood_ros.errors import InputError

RUN = Path("run")


def read(name):
    return json.loads((RUN / name).read_text())


def test_a_bag_gives_the_run_folder(detect, bag):
    assert detect(bag, "--out", RUN) == (0, "")
    records = list(Run(RUN).records())
    assert [(r.index, r.stamp_ns) for r in records] == [(i, time_ns(i)) for i in range(30)]
    found = read("detections.json")
    assert [entry["image_id"] for entry in found] == list(range(5, 15))
    assert found[0]["bbox"] == [50, 100, 40, 40]
    assert len({entry["track_id"] for entry in found}) == 1
    timing = read("timing.json")
    assert timing["frames"] == 30
    assert timing["p99_ms"] >= timing["median_ms"] > timing["stages"]["encode"]["median_ms"]
    published = list(Bag(RUN / "hazards").messages(["/ovood/hazards"]))
    assert [entry.time_ns for entry in published] == [time_ns(i) for i in range(30)]
    (hazard,) = published[5].decode().detections
    assert (hazard.header.frame_id, hazard.results[0].hypothesis.class_id) == ("front", "hazard")
    assert yaml.safe_load((RUN / "config.yaml").read_text())["facts"]["weights_revision"] == "blobs"


def test_a_runs_config_repeats_it(detect, bag):
    detect(bag, "--out", RUN, "--set", "nms_iou=0.7")
    detect(bag, "--out", "again", "--config", RUN / "config.yaml")
    assert Run("again").config == Run(RUN).config
    assert outcome(Path("again")) == outcome(RUN)


def test_stills_keep_what_is_under_the_threshold_and_are_not_tracked(detect):
    weak = scene(((40, 100, 80, 140), 0.9), ((200, 100, 240, 140), 0.2))
    detect(write_images(Path("photos"), [weak] * 8), "--out", RUN)
    entries = [(e["image_id"], e["published"], e["track_id"]) for e in read("detections.json")]
    assert entries == [(str(n), published, None) for n in range(8) for published in (True, False)]
    assert read("summary.json")["ok"] == 8


def test_many_sources_keep_their_frames_apart(detect, bag):
    write_video(Path("dash.mp4"), drive(6))
    detect(bag, "dash.mp4", "--out", RUN)
    ids = {entry["image_id"] for entry in read("detections.json")}
    assert {"drive/5", "dash.mp4/5"} <= ids
    assert {"/ovood/s1_drive/hazards", "/ovood/s2_dash_mp4/hazards"} < Bag(
        RUN / "hazards"
    ).topics.keys()


def test_a_bad_frame_is_counted_and_never_called_clear(detect):
    frames = [png(rgb) for rgb in drive(5, visible=())]
    frames[1], frames[3] = frames[1][:200], png(np.zeros((180, 320, 3), np.uint8))
    entries = [("/cam", time_ns(i), compressed(data, i)) for i, data in enumerate(frames)]
    code, errors = detect(write_rosbag2(Path("bag"), entries), "--out", RUN)
    assert code == 0
    assert "2 frames failed or cannot be trusted (1 undecodable, 1 black)" in errors
    assert "bag, frame 1: the PNG image is corrupt" in errors
    published = Bag(RUN / "hazards").messages(["/ovood/hazards"])
    assert [entry.time_ns for entry in published] == [time_ns(0), time_ns(2), time_ns(4)]


def test_a_truncated_bag_runs_with_a_warning(detect, bag):
    os.truncate(bag / "drive.mcap", 2_000_000)
    code, errors = detect(bag, "--out", RUN)
    assert (code, read("summary.json")["ok"]) == (0, 11)
    assert "drive.mcap is cut short" in errors


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.mcap"], "absent.mcap does not exist"),
        (["broken.png"], "no frame of broken.png can be used"),
        (["notes.txt"], "notes.txt is no bag, video, image or dataset"),
        (["drive", "--preset", "stok"], "did you mean 'stock'?"),
        (["drive", "--set", "treshold=1"], "did you mean 'threshold'?"),
        (["drive", "--set", "prompts=[]"], "the list is empty"),
        (["drive", "--rate", "0"], "--rate must be above 0"),
        (["drive", "--start", "soon"], "--start takes seconds"),
        (["broken.png", "--rate", "2"], "holds still images"),
        (["broken.png", "--topic", "/cam"], "--topic is for bags"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(words, cause, detect, bag):
    Path("broken.png").write_text("no picture")
    Path("notes.txt").write_text("no recording")
    code, errors = detect(*words, "--out", RUN)
    assert (code, errors.count("\n"), RUN.exists()) == (2, 1, False)
    assert cause in errors


@pytest.mark.parametrize("resume", [[], ["--resume"]])
def test_an_existing_folder_is_left_alone(resume, detect, bag):
    before = sorted(bag.iterdir())
    code, errors = detect(bag, "--out", bag, *resume)
    assert (code, sorted(bag.iterdir())) == (2, before)
    assert "exists already" in errors


def test_calibration_and_road_masks_come_from_the_bag(detect):
    k = np.array([300.0, 0, 160, 0, 300, 90, 0, 0, 1])
    info = message("sensor_msgs/msg/CameraInfo", header=header(0, ""), width=320, height=180, k=k)
    road_on_the_right = np.pad(np.full((180, 100), 255, np.uint8), ((0, 0), (220, 0)))
    beside = [
        ("/cam/camera_info", time_ns(0), info),
        ("/road", time_ns(0), raw(road_on_the_right, 0)),
    ]
    write_rosbag2(Path("bag"), beside + camera(drive(14)))
    keys = "mount.height_m=1.5", "road.source=mask", "road.mask_topic=/road", "road.rule=area"
    detect("bag", "--out", RUN, *(f"--set={key}" for key in keys))
    results = [record.result for record in Run(RUN).records()]
    assert not any(len(result.hazards) for result in results[:11])
    assert results[-1].notices == ("no_mask", "road_lost")
    assert results[-1].hazards.positions_m[0, 2] == pytest.approx(1.5 * 300 / 50, rel=0.02)


@pytest.fixture
def break_off(detect, bag, monkeypatch):
    """Runs until the detector's call number `at` raises `error`, checkpointing each frame."""

    def run(error, at=14, words=(bag,)):
        calls, find = iter(range(10**6)), BlobDetector.detect

        def failing(*arguments):
            if next(calls) >= at:
                raise error
            return find(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(part, "CHECKPOINT_S", 0)
            patch.setattr(BlobDetector, "detect", failing)
            return detect(*words, "--out", RUN)

    return run


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (KeyboardInterrupt(), "--resume"),
        (OSError(errno.ENOSPC, "No space left on device"), "No space left on device; go on with"),
        (RuntimeError("CUDA out of memory"), "10 times in a row: RuntimeError: CUDA out of memory"),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(error, said, break_off, detect, bag, monkeypatch):
    code, errors = break_off(error)
    assert code != 0 and said in errors
    assert sorted(path.name for path in RUN.iterdir()) == [
        "config.yaml",
        "manifest.json",
        "unfinished",
    ]
    with pytest.raises(InputError, match="unfinished"):
        Run(RUN)
    saved = Checkpoint.load(RUN / "unfinished/0.state")
    assert 6 < saved.frames < 15, "the break must fall inside the crate's track"
    with (RUN / "unfinished/0.jsonl").open("a") as file:
        file.write('{"half a li')
    detect(bag, "--out", "unbroken")
    seen = []
    monkeypatch.setattr(
        part, "fingerprint", lambda rgb, f=part.fingerprint: seen.append(1) or f(rgb)
    )
    assert detect(bag, "--out", RUN, "--resume") == (0, "")
    assert len(seen) == 30 - saved.frames
    assert outcome(RUN) == outcome(Path("unbroken"))


def test_a_run_that_broke_off_in_its_exports_is_finished_by_resuming(detect, bag, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(making.shutil, "copyfileobj", lambda *_: os.write(-1, b""))
        assert detect(bag, "--out", RUN)[0] == 2
    assert "add --resume" in detect(bag, "--out", RUN)[1]
    detect(bag, "--out", RUN, "--resume")
    detect(bag, "--out", "unbroken")
    assert outcome(RUN) == outcome(Path("unbroken"))


def test_resuming_a_finished_run_keeps_its_verdicts(detect, bag):
    detect(bag, "--out", RUN)
    (RUN / "events.csv").write_text("event,verdict\n1,yes\n")
    assert detect(bag, "--out", RUN, "--resume", "--clips") == (0, "")
    assert (RUN / "events.csv").read_text() == "event,verdict\n1,yes\n"
    assert (RUN / "clips/event_1").is_dir()


def test_resuming_is_refused_after_a_change(break_off, detect, bag, monkeypatch):
    def refusal(*words):
        code, errors = detect(bag, "--out", RUN, "--resume", *words)
        assert code == 2
        return errors

    break_off(KeyboardInterrupt())
    assert "threshold was 0.3 and is now 0.4" in refusal("--set", "threshold=0.4")
    assert "rate_hz was None and is now 2.0" in refusal("--rate", "2")
    assert "the input more is new" in refusal(write_images(Path("more"), drive(1)))
    monkeypatch.setattr(BlobDetector, "revision", "retrained")
    assert "weights_revision was 'blobs' and is now 'retrained'" in refusal()
    os.truncate(bag / "drive.mcap", 2_000_000)
    assert "the input drive has changed" in refusal()


def test_one_process_at_a_time_writes_a_run(break_off, detect, bag):
    break_off(KeyboardInterrupt())
    with making._locked(RUN):
        assert "another process" in detect(bag, "--out", RUN, "--resume")[1]


def test_a_source_with_a_checkpoint_of_the_first_release_starts_again(break_off, detect, bag):
    break_off(KeyboardInterrupt())
    state = RUN / "unfinished/0.state"
    saved = Checkpoint.load(state)
    state.write_bytes(struct.pack("<QQ", saved.frames, saved.size_bytes) + pickle.dumps(None))
    detect(bag, "--out", "unbroken")
    assert detect(bag, "--out", RUN, "--resume") == (0, "")
    assert outcome(RUN) == outcome(Path("unbroken"))


@pytest.mark.parametrize(("tracked", "events"), [(True, 1), (False, 7)])
def test_every_box_is_published_but_only_a_confirmed_track_is_an_event(detect, tracked, events):
    crate = ((40, 100, 80, 140), 0.4)
    frames = [scene(*[crate] * (n == 1 or n > 7), seed=n) for n in range(14)]
    bag = write_rosbag2(Path("flicker"), camera(frames))
    detect(bag, "--out", RUN, "--set", f"tracking.enabled={tracked}")
    messages = Bag(RUN / "hazards").messages(["/ovood/hazards"])
    ids = [[hazard.id for hazard in entry.decode().detections] for entry in messages]
    assert ids == [[], [""]] + [[]] * 6 + [[""]] + [["1" * tracked]] * 5
    assert read("summary.json")["events"] == events


def test_a_checkpoint_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "0.state").write_bytes(pickle.dumps(MakesAFolder()))
    assert Checkpoint.load(tmp_path / "0.state") == Checkpoint()
    assert not (tmp_path / "made").exists()


def test_pictures_are_read_again_unless_they_have_changed(detect):
    folder = write_images(Path("photos"), frames := list(drive(3)))
    detect(folder, "--out", RUN)
    (folder / "1.png").write_bytes(png(scene(seed=99)))
    pictures = list(Run(RUN).pictures(Run(RUN).records()))
    assert [record.name for record, _ in pictures] == ["0", "2"]
    assert np.array_equal(pictures[1][1], frames[2])
