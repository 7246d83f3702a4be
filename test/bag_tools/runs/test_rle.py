import numpy as np
import pytest
from pycocotools import mask as coco

from bag_tools.runs import rle


def by_pycocotools(mask):
    encoded = coco.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


@pytest.mark.parametrize("shape", [(1, 1), (7, 1), (1, 9), (30, 40), (400, 300)])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.99, 1])
def test_the_text_is_that_of_pycocotools_and_reads_back(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    assert rle.encode(mask) == by_pycocotools(mask)
    assert np.array_equal(rle.decode(rle.encode(mask)), mask)


@pytest.mark.parametrize(("x", "y"), [(0, 0), (13, 7), (32, 22)])
def test_a_segmentation_covers_the_frame(x, y):
    frame = np.zeros((30, 40), bool)
    frame[y : y + 8, x : x + 8] = mask = np.tri(8, dtype=bool)
    field = rle.segmentation(mask, (x, y, x + 8, y + 8), (40, 30))
    assert field == {"segmentation": by_pycocotools(frame)}


@pytest.mark.parametrize("counts", ["", "5", "O5", "o"])
def test_runs_that_do_not_fill_the_mask_are_refused(counts):
    with pytest.raises(ValueError, match="do not fill its 2x2"):
        rle.decode({"size": [2, 2], "counts": counts})
