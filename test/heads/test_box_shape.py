from head_inputs import P, batch, values
from pytest import approx

from ovood_ros.heads.box_shape import BoxShapeHead


def shapes(*sizes):
    """The sizes are in patches, of a view that has 20 columns and 10 rows."""
    boxes = [[0, 0, width / 20, height / 10] for width, height in sizes]
    return BoxShapeHead(P.box_shape)(batch(boxes=boxes, grid_hw=(10, 20)))


def test_size_is_counted_in_patches_along_each_side():
    assert values(shapes((3, 5)).size) == approx([3, 5])


def test_small_and_tiny_fade_out_as_the_area_grows():
    found = shapes((1, 1), (2, 2), (2, 3), (3, 3))
    assert values(found.small) == approx([1, 1, 0.5, 0], abs=1e-5)
    assert values(found.tiny) == approx([1, 0.51, 0.22, 0], abs=0.01)


def test_a_tall_box_is_a_post_and_a_wide_one_is_lying():
    found = shapes((1, 4), (1, 2.7), (1, 1), (1.5, 1))
    assert values(found.post) == approx([1, 0.5, 0, 0], abs=1e-5)
    assert values(found.lying) == [False, False, False, True]


def test_a_box_without_area_gives_finite_features():
    found = shapes((0, 0), (0, 1))
    assert all(field.isfinite().all() for field in (*found, found.size.log()))
