import shutil

import pytest

from bag_tools.cli import main
from bag_tools.datasets import open_dataset
from bag_tools.fingerprint import SeenFrames, fingerprint
from bag_tools.training.examples import hazard_free, labelled
from ovood_ros.config.keys import changed
from ovood_ros.geometry.boxes import iou
from ovood_ros.heads.weights import read_learned


def few_frames(data, root, numbers):
    for folder, ending in (("images", ".webp"), ("labels_masks", "_labels_semantic.png")):
        (root / folder).mkdir(parents=True)
        for number in numbers:
            name = f"{folder}/validation_{number}{ending}"
            shutil.copyfile(data / "dataset_ObstacleTrack" / name, root / name)
    return root


def test_no_place_is_split_between_folds(data):
    examples = labelled(data / "dataset_ObstacleTrack", {})
    assert [e.fold for e in examples] == [0] * 11 + [1] * 7 + [2] * 7 + [3] * 5


def test_a_video_is_thinned_and_split_into_runs_of_frames(data):
    folds = [e.fold for e in hazard_free(data / "videos" / "highway.mp4", {})]
    assert len(folds) == 18 and folds == sorted(folds) and set(folds) == {0, 1, 2, 3}


def test_a_fitted_prompt_finds_an_object_at_another_place(data, default_pipeline, tmp_path, capsys):
    frames, out = few_frames(data, tmp_path / "few", [3, 11, 14, 18]), tmp_path / "own.safetensors"
    assert main(["fit", frames, "--scratch", "--out", out, "--variations", "12"]) == 0
    assert "left out" in capsys.readouterr().out

    own = default_pipeline.variant(
        changed(
            default_pipeline.config, {"prompts": [f"learned:{out}"], "segmenter.enabled": False}
        )
    )
    samples = open_dataset(data / "dataset_ObstacleTrack").samples
    best = own(samples[23].rgb()).candidates[:1]
    assert iou(best.boxes_xyxy, samples[23].truth().hazards_xyxy) > 0.5
    assert list(best.labels) == ["learned:own"]
    uses = [SeenFrames(own.seen_frames).use_of(fingerprint(samples[n].rgb())) for n in (2, 23)]
    assert uses == ["fit", ""]
    assert [f["frames"] for f in read_learned(str(out)).report["left_out"].values()] == [4]


@pytest.mark.parametrize(
    ("numbers", "words", "cause"),
    [
        ([1, 2], ["--scratch"], "too few"),
        ([1, 2, 3, 4], ["--preset", "detr"], "no embedding"),
        ([1, 2, 3, 4], ["--negatives", "nowhere"], "does not exist"),
    ],
)
def test_a_fit_that_cannot_work_is_refused_and_leaves_nothing(
    data, tmp_path, capsys, numbers, words, cause
):
    frames = few_frames(data, tmp_path / "few", numbers)
    assert main(["fit", frames, "--out", tmp_path / "p.safetensors", *words]) == 2
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [frames]


def test_an_existing_file_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "p").write_text("mine")
    assert main(["fit", tmp_path, "--out", tmp_path / "p"]) == 2
    assert "exists" in capsys.readouterr().err and (tmp_path / "p").read_text() == "mine"
