import pytest
import torch
from fakes import BlobDetector

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.errors import ConfigError, ModelError
from ovood_ros.runtime import device as module
from ovood_ros.runtime.device import Runtime, choose_runtime

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nFor debugging..."


def processor(monkeypatch, vectors, bfloat16=False, amx=False):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: amx)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat16)


def gpus(monkeypatch, count, errors=()):
    """The first GPUs answer a kernel with `errors`."""

    def run_kernels(device):
        if device.index < len(errors):
            raise RuntimeError(errors[device.index])

    monkeypatch.setattr(module, "_run_kernels", run_kernels)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "GTX 1080")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (6, 1))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80"])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)


@pytest.mark.parametrize(
    ("vectors", "bfloat16", "detector", "precision"),
    [
        ("AVX512", True, "owlvit", "int8"),
        ("AVX512", True, "owlv2", "bfloat16"),
        ("AVX512", False, "owlvit", "int8"),
        ("AVX2", False, "owlvit", "int8"),
        ("AVX2", False, "detr", "float32"),
        ("DEFAULT", False, "owlvit", "float32"),
    ],
)
def test_precision_follows_the_processor(monkeypatch, vectors, bfloat16, detector, precision):
    processor(monkeypatch, vectors, bfloat16)
    assert choose_runtime("cpu", "auto", True, detector).precision == precision


def test_amx_keeps_bfloat16(monkeypatch):
    processor(monkeypatch, "AVX512", bfloat16=True, amx=True)
    assert choose_runtime("cpu", "auto", True).precision == "bfloat16"


@pytest.mark.parametrize(("bfloat16", "beside"), [(True, "bfloat16"), (False, "float32")])
def test_int8_leaves_the_rest_to_the_quickest_floating_type(monkeypatch, bfloat16, beside):
    processor(monkeypatch, "AVX512", bfloat16)
    assert choose_runtime("cpu", "int8", True).floating().precision == beside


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


@pytest.mark.parametrize("fast", [True, False])
def test_auto_leaves_a_gpu_without_kernels_for_the_cpu_and_says_why(monkeypatch, caplog, fast):
    gpus(monkeypatch, 1, [NO_KERNEL])
    runtime = choose_runtime("auto", "auto", fast)
    assert runtime == choose_runtime("cpu", "auto", fast)
    assert runtime.fallback == (
        f"the CPU runs, because torch {torch.__version__} has no kernels for GTX 1080 (sm_61); "
        "it is built for sm_75, sm_80"
    )
    assert [(r.levelname, r.message) for r in caplog.records] == [("WARNING", runtime.fallback)]


@pytest.mark.parametrize("fast", [True, False])
def test_the_pipeline_reports_why_it_left_the_gpu(monkeypatch, fast):
    gpus(monkeypatch, 1, [NO_KERNEL])
    facts = Pipeline(load_config("owlvit", None, {"fast": fast}), BlobDetector()).facts
    assert facts["device"] == "cpu"
    assert "no kernels for GTX 1080" in facts["fallback"]


def test_auto_takes_the_first_gpu_that_works_whatever_torch_lists(monkeypatch):
    gpus(monkeypatch, 3, [NO_KERNEL])
    runtime = choose_runtime("auto", "auto", True)
    assert (runtime.device, runtime.fallback) == (torch.device("cuda", 1), "")


@pytest.mark.parametrize(
    ("error", "words"),
    [(NO_KERNEL, "no kernels for GTX 1080"), ("CUDA error: busy", "on cuda:0: CUDA error: busy")],
)
def test_a_gpu_that_was_asked_for_and_cannot_compute_is_an_error(monkeypatch, error, words):
    gpus(monkeypatch, 2, [error])
    with pytest.raises(ModelError, match=f"{words}.*use device=cpu"):
        choose_runtime("cuda", "auto", True)


@pytest.mark.parametrize("name", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_a_working_device_passes_the_trial(name):
    assert module._gpu_fault(torch.device(name)) == ""
