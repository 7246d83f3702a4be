import shutil

import pytest

from bag_tools.cli import main
from ovood_ros.segmenter.weights import read_segmenter


@pytest.fixture
def words(data, tmp_path):
    """The command, on a handful of frames."""
    for folder, ending in (("images", ".webp"), ("labels_masks", "_labels_semantic.png")):
        (tmp_path / "few" / folder).mkdir(parents=True)
        for number in (3, 11, 14, 18):
            name = f"{folder}/validation_{number}{ending}"
            shutil.copyfile(data / "dataset_ObstacleTrack" / name, tmp_path / "few" / name)
    inputs = ["--streets", data / "highway_stills", "--cut-outs", data / "cutouts"]
    return ["train", tmp_path / "few", *inputs, "--work", tmp_path / "work", "--variations", "4"]


@pytest.mark.accept
def test_a_short_training_writes_a_segmenter_and_a_second_one_repeats_it(words, tmp_path, capsys):
    for name in ("first", "again"):
        assert main([*words, "--batches", "2", "--out", tmp_path / name]) == 0
    assert "left out" in capsys.readouterr().out
    first, again = (read_segmenter(str(tmp_path / name)) for name in ("first", "again"))
    assert first.p == again.p and len(first.seen_frames["fit"]) == 12
    assert main([*words, "--batches", "3", "--out", tmp_path / "other"]) == 2
    assert "the options differ" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("more", "cause"), [(["--streets", "nowhere"], "nowhere is no folder"), ([], "exists already")]
)
def test_a_training_that_cannot_work_is_refused_at_once(words, tmp_path, capsys, more, cause):
    if not more:
        (tmp_path / "out").write_text("mine")
    assert main([*words, *more, "--out", tmp_path / "out"]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "work").exists()
