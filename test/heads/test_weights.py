import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from ovood_ros.config.keys import changed
from ovood_ros.errors import ConfigError
from ovood_ros.heads.vocabulary import shipped_words
from ovood_ros.heads.weights import FILE, SHIPPED_PATH, read_learned


def test_the_shipped_prompt_is_small_current_and_knows_its_frames():
    shipped = read_learned("default")
    assert SHIPPED_PATH.stat().st_size < 2_000_000
    assert shipped.heads.vocabulary.group_sizes == [len(group) for group in shipped_words()]
    assert {use: len(marks) for use, marks in shipped.seen_frames.items()} == {
        "fit": 74,
        "threshold": 121,
    }


def test_a_prompt_reads_back_as_it_was_written(tmp_path):
    shipped = read_learned("default")
    (tmp_path / "copy").write_bytes(shipped.to_bytes())
    copy = read_learned(str(tmp_path / "copy"))
    torch.testing.assert_close(copy.heads.state_dict(), shipped.heads.state_dict(), rtol=0, atol=0)
    assert (copy.detector, copy.report) == (shipped.detector, shipped.report)


def test_other_files_are_refused_with_the_cause(tmp_path):
    path, shipped = tmp_path / "p.safetensors", read_learned("default")
    shipped.heads.hazard.offset.fill_(float("nan"))
    writers = {
        "does not exist": lambda: None,
        "no learned prompt": lambda: path.write_bytes(SHIPPED_PATH.read_bytes()[:9000]),
        "no learned prompt of": lambda: save_file({"weight": torch.ones(1)}, path),
        "not finite": lambda: path.write_bytes(shipped.to_bytes()),
        "format version 4": lambda: save_file(
            load_file(SHIPPED_PATH), path, {FILE.key: json.dumps({"version": 4})}
        ),
    }
    for cause, write in writers.items():
        write()
        with pytest.raises(ConfigError, match=cause):
            read_learned(str(path))


def test_a_prompt_of_another_detector_is_refused(tmp_path, default_pipeline):
    shipped = read_learned("default")
    other = replace(shipped, fingerprint=shipped.fingerprint.roll(1), detector="owlv2 abc")
    (tmp_path / "other").write_bytes(other.to_bytes())
    config = changed(default_pipeline.config, {"prompts": [f"learned:{tmp_path / 'other'}"]})
    with pytest.raises(ConfigError, match=r"other weights \(owlv2 abc\)"):
        default_pipeline.variant(config)
