from dataclasses import fields, replace

import numpy as np
import pytest

from bag_tools.runs.record import FrameRecord, read_records
from ovood_ros.detections import Detections, Fate
from ovood_ros.errors import InputError
from ovood_ros.frames import Fault, Notice, Result

FIRST_RELEASE = (
    b'{"version":1,"source":"drive","index":3,"name":"","stamp_ns":5,"time_ns":4,"frame_id":"cam",'
    b'"fingerprint":"ab","seen":"","error":"","size_wh":[320,180],"status":"ok","faults":[],'
    b'"notices":[],"timings_ms":{"total":1.5},"road_users":{},"candidates":{"scores":[0.5],'
    b'"boxes_xyxy":[[1.0,2.0,3.0,4.0]],"labels":["crate"],"fates":["off_road"]}}\n'
)


def test_a_record_reads_back_as_it_was():
    scores = np.random.default_rng(0).random(len(Fate)) ** 20
    found = Detections.of(np.arange(4 * len(Fate)) / 4, scores, ['é\n"x"'] * len(Fate))
    found = replace(found, raw_scores=found.scores * 2, fates=np.array(list(Fate), np.uint8))
    found.track_ids[:2], found.positions_m[0], found.covariances_m2[0] = (7, 8), 0.1, np.eye(3) / 3
    found.names[0] = "animal > é"
    result = Result(found, found[:1], None, (Fault.SMEARED,), (Notice.ROAD_LOST,), {"total": 1.25})
    record = FrameRecord("a", 1, "b", 2**62 + 1, 3, "cam", (320, 180), "ff", "fit", "", result)
    back = FrameRecord.from_line(record.to_line())
    assert replace(back, result=None) == replace(record, result=None)
    assert (back.status, back.result.notices) == ("untrusted", result.notices)
    for column in fields(Detections):
        wanted = getattr(found, column.name)
        np.testing.assert_array_equal(getattr(back.result.candidates, column.name), wanted)


def test_version_1_stays_readable_and_a_newer_one_is_refused(tmp_path):
    path = tmp_path / "frames.jsonl"
    path.write_bytes(FIRST_RELEASE + FIRST_RELEASE.replace(b'"version":1', b'"version":99'))
    records = read_records(path)
    assert next(records).result.candidates.fates.tolist() == [Fate.OFF_ROAD]
    with pytest.raises(InputError, match=r"line 2.*format version 99"):
        next(records)
