"""On a drawn street and drawn cut-outs."""

import cv2
import numpy as np
import pytest
import torch

from bag_tools.training.segmenter import objects, pasting, visibility
from bag_tools.training.segmenter.backgrounds import Background
from bag_tools.training.segmenter.batches import NO_FOLD, Batches
from bag_tools.training.segmenter.bonnets import add_bonnet
from bag_tools.training.segmenter.decoder_training import Trainer, train
from bag_tools.training.segmenter.trials import whole_canvas
from ovood_ros.errors import InputError
from ovood_ros.runtime.device import Runtime
from ovood_ros.segmenter.backbone import Backbone, load_library_model

RGB = np.random.default_rng(0).integers(100, 120, (360, 640, 3), np.uint8)
NO_BOXES = np.zeros((0, 4))
STREET = Background(
    "drawn", "a", 0, "", RGB.copy, np.float32(np.mgrid[:72, :128][0] > 36), NO_BOXES, NO_BOXES
)
PLAIN = Runtime(torch.device("cpu"))


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cut_outs")
    cv2.imwrite(str(folder / "a.png"), np.full((40, 30, 4), (0, 0, 250, 255), np.uint8))
    (folder / "index.csv").write_text("file,kind\na.png,crate\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(objects, "GENERATED", 20)
        return objects.Objects(folder, range(4), 0)


@pytest.fixture(scope="module")
def batches(things):
    hazard = np.pad(np.full((40, 40), 255, np.uint8), ((250, 70), (300, 300)))
    labelled = Background("real", "b", 2, "", RGB.copy, STREET.road, NO_BOXES, NO_BOXES, hazard)
    backbone = Backbone(load_library_model("random"), PLAIN)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bag_tools.training.segmenter.batches.SHAPES", (((112, 56), False),))
        yield Batches([STREET], things, backbone, 0, [labelled])


def test_objects_stand_on_the_road_and_shrink_with_distance(things):
    random, boxes = np.random.default_rng(0), []
    for _ in range(30):
        canvas = whole_canvas(STREET, random)
        pasting.scatter(canvas, things, 4, random)
        assert canvas.anomaly.max() > 0.5
        boxes += canvas.boxes
    x1, y1, x2, y2 = np.transpose(boxes)
    assert y2.min() > 180 and np.corrcoef(y2, np.log((x2 - x1) * (y2 - y1)))[0, 1] > 0.5


@pytest.mark.parametrize("seed", range(8))
def test_harmless_things_and_bonnets_change_the_picture_but_label_nothing(things, seed):
    canvas = whole_canvas(STREET, random := np.random.default_rng(seed))
    pasting.harmless(canvas, things, random)
    add_bonnet(canvas, random)
    assert np.abs(canvas.rgb - RGB).max() > 5 and not canvas.anomaly.any()


@pytest.mark.parametrize("kind", [visibility.mud, visibility.wiper, visibility.fog])
def test_what_is_labelled_hidden_has_lost_its_contrast(kind):
    dark, bright = (whole_canvas(STREET, np.random.default_rng(0)) for _ in range(2))
    bright.rgb[::2] += 100
    for canvas in (dark, bright):
        for seed in range(4):
            kind(canvas, np.random.default_rng(seed))
    change = np.abs(bright.rgb - dark.rgb)[::2][dark.hidden[::2] > 0.99]
    assert len(change) and np.median(change) < 13


def test_a_decoder_never_sees_its_left_out_fold(batches):
    batch = batches.make(0, PLAIN.device)
    assert batch.folds.tolist() == [2] * 4 + [NO_FOLD] * 4
    assert torch.equal(batch.without(2).pixels, batch.pixels[4:]) and batch.without(1) is batch


def test_a_training_that_is_broken_off_goes_on_to_the_same_weights(batches, tmp_path):
    def run(name, *stops):
        for stop in stops:
            trainer = Trainer(PLAIN, 0, tmp_path / name)
            make = lambda number: batches.make(number, PLAIN.device)  # noqa: E731
            train([trainer], make, range(stop), lambda _: 1, lambda items, title: items)
        return trainer.averaged.state_dict()

    unbroken = run("unbroken", 3)
    torch.testing.assert_close(run("resumed", 2, 3), unbroken)
    assert not torch.equal(run("short", 2)["module.up.weight"], unbroken["module.up.weight"])


def test_a_folder_of_cut_outs_without_an_index_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"index\.csv"):
        objects.Objects(tmp_path, range(4), 0)
