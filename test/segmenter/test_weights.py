from dataclasses import replace

import pytest
import torch

from ovood_ros.errors import ConfigError
from ovood_ros.heads import weights as prompts
from ovood_ros.segmenter.weights import SHIPPED_PATH, read_segmenter


def test_a_segmenter_reads_back_as_it_was_written(tmp_path):
    shipped = read_segmenter("default")
    (tmp_path / "copy").write_bytes(shipped.to_bytes())
    copy = read_segmenter(str(tmp_path / "copy"))
    torch.testing.assert_close(copy.decoder.state_dict(), shipped.decoder.state_dict())
    assert (copy.p, copy.seen_frames) == (shipped.p, shipped.seen_frames)


def test_other_files_are_refused_with_the_cause(tmp_path):
    path, shipped = tmp_path / "s.safetensors", read_segmenter("default")
    narrow = replace(shipped.network, hidden_weight=shipped.network.hidden_weight[1:])
    broken = replace(shipped.network, output_bias=shipped.network.output_bias * float("nan"))
    for cause, data in [
        ("does not exist", None),
        ("no segmenter", SHIPPED_PATH.read_bytes()[:9000]),
        ("no segmenter", prompts.SHIPPED_PATH.read_bytes()),
        ("other features", replace(shipped, network=narrow).to_bytes()),
        ("not finite", replace(shipped, network=broken).to_bytes()),
        ("limit of 8 MB", bytes(8_000_001)),
    ]:
        if data:
            path.write_bytes(data)
        with pytest.raises(ConfigError, match=cause):
            read_segmenter(str(path))
