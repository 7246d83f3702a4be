"""A bundle gives what torch gives."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from bundle.tiny import (
    SETTINGS,
    TALL,
    WIDE,
    assert_alike,
    in_torch,
    tiny_config,
    tiny_models,
)

from bag_tools.bundling.export import make_bundle
from bag_tools.runs.folder import CONFIG
from ovood_ros import Pipeline
from ovood_ros.bundle.pixels import picture_of
from ovood_ros.config.keys import changed
from ovood_ros.config.loading import read_yaml
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Frame, View
from ovood_ros.heads.correction import Correction, CorrectionParameters
from ovood_ros.heads.outputs import ScoredBoxes
from ovood_ros.heads.weights import read_learned
from ovood_ros.runtime.pixels import resize
from ovood_ros.wire.images import encode_jpeg


@pytest.fixture(scope="module")
def pipelines(folder):
    return Pipeline(tiny_config(bundle=str(folder))), in_torch()


def heads_output(pipeline):
    """For the whole view of `WIDE`, which is not resized: groups, labels and the other columns."""
    pairs, heads = [(pipeline.stream(), Frame(WIDE))], pipeline._scorer.heads
    [features] = pipeline.encode(pairs)
    [road] = pipeline._roads(pairs, [features])
    table, column = heads(features.features, road.maps)[0], 4 + ScoredBoxes._fields.index("label")
    labels = heads.labels.prompts[table[:-1, :, column].astype(int)]
    return heads.groups, sorted(labels.flat), np.sort(np.delete(table, column, -1), -2)


def assert_same_heads(output, expected):
    assert output[:2] == expected[:2]
    np.testing.assert_allclose(output[2], expected[2], atol=2e-3)


@pytest.mark.parametrize("rgb", [WIDE, TALL], ids=["wide", "tall"])
def test_frames_of_any_shape_get_the_results_of_torch(pipelines, rgb):
    assert_alike(*(pipeline(rgb) for pipeline in pipelines))


def test_int8_is_the_default_on_x86_and_stays_near_float32(folder, pipelines):
    coarse = Pipeline(tiny_config(bundle=str(folder), precision="auto"))
    assert (coarse.facts["precision"], coarse.fallback) == ("int8", "")
    [own], [exact] = (p.encode([(p.stream(), Frame(WIDE))]) for p in (coarse, pipelines[0]))
    for ours, expected in (
        (own.features[0].hidden, exact.features[0].hidden),
        (own.segmentation.whole_anomaly, exact.segmentation.whole_anomaly),
    ):
        assert 0 < np.abs(ours - expected).mean() < 0.03 * np.abs(expected).mean()


@pytest.mark.parametrize(
    "prompts",
    [
        ["learned:default"],
        ["dog"],
        ["learned:default:0.8", "sky:-1"],
        ["learned:default", "a", "b:0.5", "c", "d", "e", "sky:-1", "tree:-0.5", "wall:-1"],
    ],
)
def test_text_prompts_change_live_and_score_as_in_torch(pipelines, prompts):
    variants = [shared.variant(shared.config) for shared in pipelines]
    for pipeline in variants:
        pipeline.update({"prompts": prompts})
    assert_same_heads(*map(heads_output, variants))


@pytest.mark.parametrize(
    "settings",
    [{"road.source": "prompt"}, {"road.polygon": "0,1 0.5,0.3 1,1", "road.source": "polygon"}],
)
def test_other_sources_of_the_road_work(pipelines, settings):
    assert_alike(*(own.variant(changed(own.config, settings))(WIDE) for own in pipelines))


def test_a_view_is_resized_within_two_grey_levels_of_torch():
    view = View(TALL[:, ::-1], (10, 20, 180, 200), (96, 224))
    expected = resize(torch.tensor(view.rgb[20:200, 10:180].copy()), view.size_wh, "bicubic")
    np.testing.assert_allclose(picture_of(view, view.size_wh)[0], expected, atol=2)


def test_the_offline_tool_runs_in_the_small_install(folder, tmp_path):
    (tmp_path / "frame.jpg").write_bytes(encode_jpeg(WIDE))
    settings = SETTINGS | {"bundle": folder, "prompts": "[learned:default, dog]"}
    options = [f"--set={key}={value}" for key, value in settings.items()]
    script = (
        "import sys; sys.modules.update(torch=None, torchvision=None, transformers=None, av=None)\n"
        "from bag_tools.cli import main; sys.exit(main())"
    )
    command = ["detect", tmp_path / "frame.jpg", "--out", tmp_path / "run", *options]
    subprocess.run([sys.executable, "-c", script, *command], check=True)
    run = read_yaml(tmp_path / "run" / CONFIG)
    assert len(run["facts"]["bundle_sha256"]) == 64
    assert "onnxruntime" in run["libraries"] and "torch" not in run["libraries"]
    (tmp_path / "drive.mp4").write_bytes(bytes(100))
    for source in [tmp_path / "drive.mp4"], [tmp_path / "frame.jpg", "--video"]:
        command = [sys.executable, "-c", script, "detect", *source, "--out", tmp_path / "other"]
        done = subprocess.run([*command, *options], capture_output=True, text=True)
        assert done.returncode and "PyAV" in done.stderr and "Traceback" not in done.stderr
        assert not (tmp_path / "other").exists()


@pytest.mark.accept
def test_the_mean_of_prompts_is_that_of_torch(tmp_path):
    with tiny_models():
        make_bundle(tiny_config(combine="mean"), tmp_path / "bundle")
    for prompts in ["learned:default"], ["dog", "box:0.5"]:
        config = tiny_config(combine="mean", prompts=prompts, bundle=str(tmp_path / "bundle"))
        assert_alike(Pipeline(config)(WIDE), in_torch(combine="mean", prompts=prompts)(WIDE))


@pytest.mark.accept
def test_a_fitted_prompt_and_crops_travel_in_the_bundle(tmp_path):
    p = CorrectionParameters(
        sign=1, appearance_scale=9, size_scale=9, place_scale=None, dead_zone=0
    )
    fitted = replace(
        read_learned("default"),
        replaces_shipped=True,
        corrections=[Correction(np.zeros((1, 516), np.float32), np.full(1, 3, np.float32), p)],
    )
    (file := tmp_path / "yard.safetensors").write_bytes(fitted.to_bytes())
    (crop := tmp_path / "crate.jpg").write_bytes(encode_jpeg(WIDE[40:90, 30:130]))
    (other := tmp_path / "drain.jpg").write_bytes(encode_jpeg(TALL[80:200]))
    prompts = ["learned:default", f"learned:{file}", f"image:{crop}:1e-6", f"image:{other}:-1"]
    with tiny_models():
        make_bundle(tiny_config(prompts=prompts), tmp_path / "bundle")
    config = tiny_config(prompts=prompts, bundle=str(tmp_path / "bundle"))
    expected = in_torch(prompts=prompts)
    assert expected(WIDE).candidates.labels[0] == "learned:yard"

    file.write_bytes(replace(fitted, corrections=()).to_bytes())
    with pytest.raises(ConfigError, match="is not the file that was bundled"):
        Pipeline(config)
    for source in file, crop, other:
        source.unlink()
    pipeline = Pipeline(config)
    assert_alike(pipeline(WIDE), expected(WIDE))
    assert_same_heads(heads_output(pipeline), heads_output(expected))
