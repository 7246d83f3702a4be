import pytest
import torch

from ovood_ros.errors import ConfigError, ModelError
from ovood_ros.runtime.device import Runtime, choose_runtime


def processor(monkeypatch, vectors, bfloat16=False):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat16)


def gpus(monkeypatch, count):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)


@pytest.mark.parametrize(
    ("vectors", "bfloat16", "detector", "precision"),
    [
        ("AVX512", True, "owlvit", "bfloat16"),
        ("AVX512", False, "owlvit", "int8"),
        ("AVX2", False, "owlvit", "int8"),
        ("AVX2", False, "detr", "float32"),
        ("DEFAULT", False, "owlvit", "float32"),
    ],
)
def test_precision_follows_the_processor(monkeypatch, vectors, bfloat16, detector, precision):
    processor(monkeypatch, vectors, bfloat16)
    assert choose_runtime("cpu", "auto", True, detector).precision == precision


def test_auto_takes_a_gpu_in_half_precision(monkeypatch):
    gpus(monkeypatch, 1)
    assert choose_runtime("auto", "auto", True) == Runtime(torch.device("cuda", 0), "float16", True)
    assert choose_runtime("auto", "auto", False) == Runtime(torch.device("cuda", 0))


@pytest.mark.parametrize(("count", "name"), [(0, "cuda"), (1, "cuda:1")])
def test_a_gpu_that_is_not_there_is_an_error(monkeypatch, count, name):
    gpus(monkeypatch, count)
    with pytest.raises(ModelError, match=f"sees {count} CUDA"):
        choose_runtime(name, "auto", True)


@pytest.mark.parametrize(("device", "detector"), [("cuda", "owlvit"), ("cpu", "detr")])
def test_int8_is_refused_where_it_does_not_exist(monkeypatch, device, detector):
    gpus(monkeypatch, 1)
    with pytest.raises(ConfigError, match="precision=auto"):
        choose_runtime(device, "int8", True, detector)
