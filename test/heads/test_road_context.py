import torch
from head_inputs import P, batch, values
from pytest import approx

from ovood_ros.heads.box_shape import BoxShapeHead
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.heads.road_context import RoadContextHead

SMALL, LARGE = [0.4, 0.4, 0.6, 0.6], [0.3, 0.3, 0.7, 0.7]
Y, X = torch.meshgrid(*[(torch.arange(40) + 0.5) / 40] * 2, indexing="ij")
EVERYWHERE = Y > 0


def context(box, road, surface=None):
    """All 10 x 10 patches have this box. The lower half has another embedding than the upper."""
    patches = batch([[1, 0]] * 50 + [[0, 1]] * 50, [box] * 100)
    maps = (own.float()[None, None] for own in (road, road if surface is None else surface))
    shape = BoxShapeHead(P.box_shape)(patches)
    return RoadContextHead(P.road_context)(patches, shape, RoadMaps(*maps))


def first(*fields):
    return approx([float(field[0, 0]) for field in fields], abs=1e-5)


def test_a_box_with_road_all_around_loses_nothing():
    found = context(SMALL, EVERYWHERE)
    assert first(found.below, found.both_sides, found.above, found.enclosure) == [1, 1, 1, 0]


def test_a_box_at_the_verge_has_road_on_one_side_only():
    found = context(SMALL, X > 0.45)
    assert first(found.both_sides, found.either_side, found.below) == [0, 1, 2 / 3]


def test_only_a_small_box_needs_road_above_it():
    small, large = context(SMALL, Y > 0.45), context(LARGE, Y > 0.45)
    assert first(small.above, large.above, small.enclosure, large.enclosure) == [0, 0, -0.7, 0]


def test_far_below_tells_a_box_above_the_road_from_one_on_it():
    found = context(SMALL, Y > 0.7)
    assert first(found.below, found.far_below, found.enclosure) == [0, 1, -3.7]


def test_only_a_large_box_that_shows_road_surface_is_flat():
    assert first(context(LARGE, EVERYWHERE).flat, context(SMALL, EVERYWHERE).flat) == [1, 0]


def test_a_supplied_road_that_covers_an_object_does_not_make_it_flat():
    found = context(LARGE, road=EVERYWHERE, surface=Y > 0.9)
    assert first(found.flat, found.middle, found.below) == [0, 0, 1]


def test_a_view_that_has_lost_the_road_counts_as_all_road():
    assert first(context(SMALL, (X < 0.1) & (Y < 0.1)).enclosure) == [0]


def test_similarity_compares_a_box_with_the_patches_on_the_road():
    assert values(context(SMALL, Y > 0.5).similarity) == approx([0] * 50 + [1] * 50)
