"""Test-time augmentation: mirrored and rotated copies of a frame, and how their boxes map back."""

from dataclasses import dataclass

import cv2
import numpy as np

from ovood_ros.detections import Floats, Pixels


@dataclass(frozen=True)
class Warped:
    rgb: Pixels
    to_source: Floats
    """(2, 3) affine map from this picture's coordinates to the frame's."""

    def boxes_in_source(self, boxes_xyxy: Floats) -> Floats:
        """Maps boxes back by their inscribed ellipses, as corners would enlarge them."""
        linear, offset = self.to_source[:, :2], self.to_source[:, 2]
        low, high = boxes_xyxy[..., :2], boxes_xyxy[..., 2:]
        centre = (low + high) / 2 @ linear.T + offset
        half = np.sqrt(((high - low) / 2) ** 2 @ (linear**2).T)
        return np.concatenate([centre - half, centre + half], axis=-1).astype(np.float32)


def mirrored(rgb: Pixels) -> Warped:
    return Warped(np.asarray(cv2.flip(rgb, 1)), np.array([[-1.0, 0, rgb.shape[1]], [0, 1, 0]]))


def turned(rgb: Pixels, angle_deg: float) -> Warped:
    """Counter-clockwise, on a canvas that holds all of the frame."""
    size = np.array(rgb.shape[1::-1])
    forward = cv2.getRotationMatrix2D((0, 0), angle_deg, 1.0)[:, :2]
    canvas = np.round(np.abs(forward) @ size).astype(int)
    offset = canvas / 2 - forward @ (size / 2)
    # OpenCV counts from the centre of the first pixel, boxes from its corner.
    on_centres = np.column_stack([forward, offset + forward @ (0.5, 0.5) - 0.5])
    picture = cv2.warpAffine(rgb, on_centres, (int(canvas[0]), int(canvas[1])))
    return Warped(np.asarray(picture), np.column_stack([forward.T, -forward.T @ offset]))
