import csv
from pathlib import Path

import numpy as np
import pytest
from fakes import scene
from recordings import drive, write_images

from bag_tools.runs.folder import Run
from bag_tools.runs.verdicts import parse_verdicts, read_verdicts, verdict_examples
from ovood_ros.errors import InputError

EVENTS = Path("run/events.csv")


def rows():
    with EVENTS.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_track_is_one_event(detect, bag):
    detect(bag, "--out", "run")
    (row,) = rows()
    wanted = {"source": "drive", "start_s": "0.50", "end_s": "1.40", "frames": "10", "label": "red"}
    assert wanted.items() < row.items()
    assert (float(row["peak_score"]), row["verdict"]) == (pytest.approx(0.9, abs=0.01), "")
    assert read_verdicts(Run("run")) == []


def test_names_and_prompts_stay_text_in_a_spreadsheet(detect):
    write_images(Path("@photos"), drive(1), ["=SUM(1),2.png"])
    detect("@photos", "--out", "run", "--set", "prompts=-2+red")
    (row,) = rows()
    assert (row["source"], row["label"], row["peak_frame"]) == ("'@photos", "'-2+red", "'=SUM(1),2")


def test_verdicts_become_examples(detect):
    rgb = scene(((40, 100, 80, 140), 0.9), ((200, 100, 240, 140), 0.6))
    detect(write_images(Path("photos"), [*drive(1), rgb]), "--out", "run")
    EVENTS.write_text("event,verdict\n3,no\n2,yes\n1,\n")
    assert [(event.name, real) for event, real in read_verdicts(Run("run"))] == [
        ("1", True),
        ("1", False),
    ]
    (example,) = verdict_examples(Run("run"))
    assert np.array_equal(example.rgb, rgb)
    assert example.hazards_xyxy.tolist() == [[40, 100, 80, 140]]
    assert example.false_alarms_xyxy.tolist() == [[200, 100, 240, 140]]
    Path("photos/1.png").unlink()
    with pytest.raises(InputError, match="frame 1 of photos, which has a verdict, is gone"):
        list(verdict_examples(Run("run")))
    EVENTS.write_text("event,verdict\n4,no\n")
    with pytest.raises(InputError, match="judges event 4, but the run has 3"):
        read_verdicts(Run("run"))


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfevent,verdict,label\r\n1,Yes ,a\r\n1200,NO,b\r\n3,?,c\r\n,,\r\n",
        b'sep=;\r\nMy review;;\r\n\r\nlabel;"Verdict";Event\r\n'
        b'"Stra\xdfe;\n";WAHR;1\r\nb;FALSCH;1.200\r\n',
        b"event\tverdict\r1.0\t1\r1 200\t0,00\r2\r",
        b'event, verdict\n1, hazard\n"1,200", "false alarm"\nTotal\n',
    ],
)
def test_verdicts_are_read_as_spreadsheets_save_them(saved, tmp_path):
    (tmp_path / "events.csv").write_bytes(saved)
    assert parse_verdicts(tmp_path / "events.csv") == {1: True, 1200: False}


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"event,verdict\n1,yes\n2,x\n", "line 3: 'x' is no verdict"),
        (b"event,verdict\n1,yes\n1,no\n", "line 3: event 1 has two verdicts"),
        (b"event,verdict\n,yes\n", "line 2: '' is no event's number"),
        (b'event,verdict,note\n1,yes,"open\n2,no,\n', "not valid CSV"),
        ("event\tverdict\n".encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(saved, cause, tmp_path):
    (tmp_path / "events.csv").write_bytes(saved)
    with pytest.raises(InputError, match=cause):
        parse_verdicts(tmp_path / "events.csv")
