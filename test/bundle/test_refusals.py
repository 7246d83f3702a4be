"""A bundle that is damaged, or that does not suit the config or the machine, never runs."""

import json

import numpy as np
import onnxruntime
import pytest
from bundle.tiny import tiny_config

from bag_tools.cli import main
from bag_tools.cli.options import without_bundle
from ovood_ros import Pipeline
from ovood_ros.bundle.folder import ARRAYS, CHECKSUMS, MANIFEST, sha256_of
from ovood_ros.bundle.providers import PROVIDERS, choose_target
from ovood_ros.errors import ConfigError, ModelError


def start(folder, **settings):
    return Pipeline(tiny_config(bundle=str(folder), **settings))


def rewrite(file, data):
    file.unlink()
    file.write_bytes(data)


def seal(folder):
    files = [file for file in folder.iterdir() if file.name != CHECKSUMS]
    rewrite(folder / CHECKSUMS, "".join(f"{sha256_of(f)}  {f.name}\n" for f in files).encode())


@pytest.fixture
def gpu_build(monkeypatch, tmp_path):
    """As with onnxruntime-gpu on a machine without CUDA: the providers are listed, and fail."""
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: list(PROVIDERS.values()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.mark.parametrize("name", [MANIFEST, ARRAYS, "heads.onnx", "road.onnx.data"])
def test_one_changed_bit_is_found(copy, name):
    data = bytearray((copy / name).read_bytes())
    data[len(data) // 2] ^= 1
    rewrite(copy / name, data)
    with pytest.raises(ModelError, match=f"damaged .{name} does not match its checksum"):
        start(copy)


@pytest.mark.parametrize(
    ("name", "reason"), [("text.onnx", "is missing"), (CHECKSUMS, "no bundle")]
)
def test_a_missing_file_is_named(copy, name, reason):
    (copy / name).unlink()
    with pytest.raises(ModelError, match=reason):
        start(copy)


def test_a_list_of_checksums_that_is_cut_short_is_refused(copy):
    lines = (copy / CHECKSUMS).read_bytes().splitlines(keepends=True)
    rewrite(copy / CHECKSUMS, b"".join(lines[:-1]))
    with pytest.raises(ModelError, match="does not list text"):
        start(copy)


def test_another_format_version_is_refused(copy):
    rewrite(copy / MANIFEST, json.dumps({"version": 99}).encode())
    seal(copy)
    with pytest.raises(ModelError, match="format version 99"):
        start(copy)


@pytest.mark.parametrize("key", ["detector/outputs/hidden", "heads/outputs/table"])
def test_outputs_that_differ_from_the_reference_stop_the_start(copy, key):
    arrays = dict(np.load(copy / ARRAYS))
    (copy / ARRAYS).unlink()
    np.savez(copy / ARRAYS, **arrays | {key: 1.05 * arrays[key]})
    seal(copy)
    with pytest.raises(ModelError, match="fails its check on cpu in float32"):
        start(copy)


def test_int8_that_fails_its_check_gives_way_only_if_the_precision_is_auto(copy):
    weights = copy / "detector.int8.onnx.data"
    rewrite(weights, weights.read_bytes()[::-1])
    seal(copy)
    with pytest.raises(ModelError, match="fails its check on cpu in int8"):
        start(copy, precision="int8")
    pipeline = start(copy, precision="auto")
    assert pipeline.facts["precision"] == "float32" and "in int8" in pipeline.fallback


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"road_users": ["tram"]}, "made with road_users="),
        ({"combine": "mean"}, "made with combine='max'"),
        ({"precision": "bfloat16"}, "runs in float32"),
    ],
)
def test_a_config_that_the_graphs_cannot_follow_is_refused(folder, settings, reason):
    with pytest.raises(ConfigError, match=reason):
        start(folder, **settings)


def test_a_prompt_that_is_not_in_the_bundle_changes_nothing(folder):
    pipeline = start(folder)
    for prompt, reason in (
        ("learned:yard.safetensors", "and not learned:yard"),
        ("image:crate.jpg", r"holds the image prompts \[\], not"),
        ("very " * 20, "the limit is 14"),
    ):
        with pytest.raises(ConfigError, match=reason):
            pipeline.update({"prompts": [prompt]})
    assert pipeline.config.prompts == ["learned:default"]


@pytest.mark.parametrize("device", ["cuda", "tensorrt:1"])
def test_a_provider_that_is_not_installed_is_an_error(folder, device, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [PROVIDERS["cpu"]])
    with pytest.raises(ModelError, match="install onnxruntime-gpu"):
        start(folder, device=device)


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.skipif(onnxruntime.get_device() != "CPU", reason="the providers might start")
def test_a_provider_that_cannot_start_is_an_error_unless_the_device_is_auto(folder, gpu_build):
    for device in "cuda", "tensorrt":
        with pytest.raises(ModelError, match=f"cannot start its {PROVIDERS[device]}"):
            start(folder, device=device)
    pipeline = start(folder, device="auto")
    assert pipeline.facts["device"] == "cpu" and "CUDAExecutionProvider" in pipeline.fallback


def test_a_fit_takes_the_config_of_a_bundles_run_to_torch():
    config = without_bundle(tiny_config(bundle="gone", device="tensorrt", threshold=0.7))
    assert (config.bundle, config.device, config.threshold) == ("", "auto", 0.7)


def test_engines_are_kept_apart_by_bundle_and_precision(gpu_build, tmp_path, monkeypatch):
    def cache_of(revision, precision):
        (_, options), *_ = choose_target("tensorrt", precision).providers(revision)
        assert options["trt_fp16_enable"] == (precision == "float16")
        return options["trt_engine_cache_path"]

    assert len({cache_of("a", "auto"), cache_of("b", "auto"), cache_of("a", "float16")}) == 3
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(ModelError, match="set XDG_CACHE_HOME"):
        cache_of("a", "auto")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["bundle", "--out", "{tmp}"], "exists"),
        (["bundle", "--out", "{tmp}/new", "--preset", "detr"], "only the default family"),
        (["bundle", "--out", "{tmp}/new", "--set", "device=tensorrt"], "needs bundle"),
    ],
)
def test_the_command_refuses_before_it_loads_a_model(tmp_path, capsys, arguments, reason):
    assert main([word.format(tmp=tmp_path) for word in arguments]) == 2
    assert reason in capsys.readouterr().err and not list(tmp_path.iterdir())
