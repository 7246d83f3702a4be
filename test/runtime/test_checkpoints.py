import argparse
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from ovood_ros.errors import ModelError
from ovood_ros.runtime.checkpoints import Record, load_tensors, read_checkpoint


class Call:
    def __init__(self, function, *args):
        self.call = function, args

    def __reduce__(self):
        return self.call


def test_training_state_is_read_as_inert_records(tmp_path):
    model = nn.Sequential(nn.Conv2d(1, 2, 1, bias=False), nn.BatchNorm2d(2))
    args = argparse.Namespace(out=Path("runs"), best=np.float64(0.5))
    torch.save({"model": model, "args": args}, tmp_path / "a.pt")
    checkpoint = read_checkpoint(tmp_path / "a.pt")
    assert {type(value) for value in checkpoint.values()} == {Record}
    torch.testing.assert_close(checkpoint["model"].tensors(), dict(model.state_dict()))
    assert not [entry for entry in torch.serialization.get_safe_globals() if "Record" in str(entry)]


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("how", ["open", "exec", "process"])
def test_a_checkpoint_that_carries_code_is_refused(tmp_path, how, zipped):
    mark = str(tmp_path / "ran")
    payload = {
        "open": Call(open, mark, "w"),
        "exec": Call(exec, f"open({mark!r}, 'w')"),
        "process": Call(subprocess.call, ["touch", mark]),
    }[how]
    torch.save({"model": payload}, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ModelError, match="carries code" if zipped else "cannot read"):
        read_checkpoint(tmp_path / "a.pt")
    assert not Path(mark).exists()


@pytest.mark.parametrize("name", ["a.pt", "a.safetensors"])
@pytest.mark.parametrize("content", [b"", b"<html>", pickle.dumps({}), None])
def test_a_damaged_file_gets_one_line(tmp_path, name, content):
    torch.save({"weight": torch.zeros(1000)}, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:2000] if content is None else content)
    with pytest.raises(ModelError, match=r"^cannot read .* get it again$"):
        read_checkpoint(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bias": None}, "lacks 1 of the model's tensors, such as bias"),
        ({"bias": torch.ones(1)}, r"bias is \[1\], not \[3\]"),
        ({"gain": torch.ones(1)}, "has no 'gain'"),
    ],
)
def test_tensors_must_be_just_the_models(changes, message):
    with pytest.raises(ModelError, match=message):
        load_tensors(
            nn.Linear(2, 3).state_dict(), nn.Linear(2, 3).state_dict() | changes, Path("a")
        )
