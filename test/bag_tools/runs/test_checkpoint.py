import base64
import functools
import io
import json
import operator
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from recordings import camera, drive, outcome, write_rosbag2

from bag_tools.runs import part
from bag_tools.runs.folder import Run
from ovood_ros.frames import Fault

FRAMES = 16
STATE = Path("run/unfinished/0.state")


@pytest.fixture
def resume(detect, monkeypatch):
    """A tracked crate moves for five frames, and then the feed freezes.

    The run breaks off after `frames`. Returns how many frames resuming it has processed.
    """
    moving = list(drive(5))
    bag = write_rosbag2(Path("bag"), camera(moving + moving[-1:] * (FRAMES - 5)))
    monkeypatch.setattr(part, "fingerprint", lambda _: "")
    monkeypatch.setattr(part, "CHECKPOINT_S", 0)
    assert detect(bag, "--out", "unbroken")[0] == 0

    def run(frames, damage=lambda: None):
        with mock.patch.object(
            part, "fingerprint", side_effect=[""] * frames + [KeyboardInterrupt]
        ):
            assert detect(bag, "--out", "run")[0] == 130
        damage()
        with mock.patch.object(part, "fingerprint", return_value="") as counted:
            assert detect(bag, "--out", "run", "--resume")[0] == 0
        assert outcome(Path("run")) == outcome(Path("unbroken"))
        return counted.call_count

    return run


@pytest.mark.parametrize("frames", [1, 3, 7, 12], ids=["new", "tracked", "freezing", "frozen"])
def test_a_run_goes_on_from_the_middle_of_a_track_and_of_a_freeze(resume, frames):
    assert resume(frames) == FRAMES - frames
    results = [record.result for record in Run("run").records()]
    assert [Fault.FROZEN in results[index].faults for index in (7, 11, 15)] == [False, True, True]
    assert {int(result.hazards.track_ids[0]) for result in results[2:]} == {1}


def as_bytes(change):
    return lambda text: base64.b64encode(change(base64.b64decode(text))).decode()


def as_array(change, save=np.save):
    def changed(data):
        save(file := io.BytesIO(), change(np.load(io.BytesIO(data))))
        return file.getvalue()

    return as_bytes(changed)


TRACKER, PAST = ("state", "tracker"), ("state", "freeze", "history", -1)
MEANS = (*TRACKER, "estimates", "means")
DAMAGE = {
    "states of another length": (MEANS, as_array(lambda a: a[:, :3])),
    "states in a table": (MEANS, as_array(lambda a: a[:, None])),
    "states as a scalar": (MEANS, as_array(lambda a: a[0, 0])),
    "states in an archive": (MEANS, as_array(lambda a: a, np.savez)),
    "an array cut short": (MEANS, as_bytes(lambda data: data[:-9])),
    "a garbled header": ((*PAST, "rows"), as_bytes(lambda data: data.replace(b"}", b"(", 1))),
    "too many tracks": ((*TRACKER, "tracks"), lambda tracks: 2 * tracks),
    "a patch of another shape": (("state", "motion", "picture", "patch"), as_array(np.ravel)),
    "rows of another type": ((*PAST, "rows"), as_array(np.float32)),
    "rows of another shape": (("state", "freeze", "history", 0, "rows"), as_array(np.transpose)),
    "cells of another shape": ((*PAST, "cells"), as_array(lambda a: a[:, :7])),
    "signs of another shape": ((*PAST, "signs"), as_array(np.ravel)),
    "negative frames": (("frames",), lambda _: -3),
    "too many frames": (("frames",), lambda _: 99),
    "a negative size": (("size_bytes",), lambda _: -1),
}


@pytest.mark.parametrize(("keys", "change"), DAMAGE.values(), ids=DAMAGE)
def test_a_source_with_a_damaged_checkpoint_starts_again(resume, keys, change):
    def damage():
        saved = json.loads(STATE.read_text())
        section = functools.reduce(operator.getitem, keys[:-1], saved)
        section[keys[-1]] = change(section[keys[-1]])
        STATE.write_text(json.dumps(saved))

    assert resume(7, damage) == FRAMES
