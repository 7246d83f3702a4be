import json

import cv2
import pytest

from bag_tools.cli import main
from ovood_ros.detectors.check import probe_picture

QUICK = ["--seconds", "0", "--size", "320x180", "--set", "device=cpu"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Arguments for a small OWL-ViT in a folder."""
    from ovood_ros.detectors.owl_library import random_model

    folder = tmp_path_factory.mktemp("owl")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    random_model(
        "owlvit",
        vision_config={**sizes, "num_hidden_layers": 1, "image_size": 128},
        text_config={**sizes, "num_hidden_layers": 1},
        projection_dim=32,
    ).save_pretrained(folder)
    tokens = ["!", "a</w>", "<|startoftext|>", "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({t: i for i, t in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    return ["--preset", "owlvit", "--set", f"detector.weights={folder}", "--set", "prompts=[a]"]


def test_it_writes_every_figure_and_goes_on_after_a_case_fails(small, tmp_path, capsys):
    cv2.imwrite(str(image := tmp_path / "frame.png"), probe_picture((200, 100)))
    options = ["--cameras", 2, "--interface", "Offline", "--source", image, "--out", tmp_path / "b"]
    assert main(["bench", "--preset", "owlv2", *small, *QUICK, *options]) == 2
    printed = capsys.readouterr()
    assert printed.err.splitlines()[-1].startswith("error: owlv2, 2 cameras: ")
    assert printed.out == (tmp_path / "b" / "bench.md").read_text()
    [case] = json.loads((tmp_path / "b" / "bench.json").read_text())["cases"]
    assert (case["name"], case["size_wh"]) == ("owlvit, 2 cameras", [200, 100])
    assert set(case["times"]) == {"python", "stock_float32", "offline"}
    assert all(0 < t["median_ms"] <= t["p99_ms"] for t in case["times"].values())
    assert min(case["stages_ms"]["total"], case["startup_s"], case["memory_gb"]["resident"]) > 0
    assert case["hardware"] in printed.out
    assert case["precision"] in printed.out
    assert "Random" not in printed.out


@pytest.mark.accept
@pytest.mark.ros
def test_random_weights_need_no_files_and_serve_the_node(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert main(["bench", "--random-weights", "--interface", "node", *QUICK]) == 0
    printed = capsys.readouterr().out
    assert "Random weights" in printed
    assert "| node " in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--size", "big"], "like 1920x1080"),
        (["--size", "90000x90000"], "limit"),
        (["--seconds", "nan"], "--seconds"),
        (["--preset", "defualt"], "did you mean 'default'"),
        (["--source", "absent.mcap"], "absent.mcap"),
        (["--out", "."], "exists already"),
    ],
)
def test_bad_arguments_are_refused_before_anything_loads(arguments, cause, capsys):
    assert main(["bench", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
