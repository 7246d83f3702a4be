"""Frames of a camera that works, and of one that does not."""

import itertools

import cv2
import numpy as np
from fakes import scene
from feeds import no_pictures, noisy
from node.blob_node import NON_FINITE, OUT_OF_MEMORY, ordered
from node.rig import OK, image

SEEDS = itertools.count(100)


def good():
    return scene(seed=next(SEEDS))


def corrupt():
    message = image(good())
    message.data = message.data[:100]
    return message


BLIND = {
    "undecodable": corrupt,
    "black": lambda: image(good() // 64),
    "blank": lambda: image(good() // 128 + np.uint8(150)),
    "noise": lambda: image(noisy(np.full_like(good(), 60), 25)),
    "test_pattern": lambda: image(np.repeat(good()[:1], 180, axis=0)),
    "torn": lambda: image(no_pictures(good())["a black tear"][0]),
    "frozen": lambda: image(scene(seed=1)),
    "smeared": lambda: image(cv2.GaussianBlur(good(), (0, 0), 8)),
    "inference_failed": lambda: image(ordered(good(), OUT_OF_MEMORY)),
    "non_finite": lambda: image(ordered(good(), NON_FINITE)),
}


def recovers(rig):
    for part in "camera", "model":
        rig.diagnosis(part, "OK", OK, lambda: rig.publish("image", image(good())))
