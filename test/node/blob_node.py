"""The real node around a model-free detector that obeys orders painted into a frame's corner."""

import json
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from fakes import BlobDetector

from ovood_ros.detectors.protocol import Proposals

OUT_OF_MEMORY, NON_FINITE = 1, 2
MARK = (7, 9, 11)


def ordered(rgb, failure=0, sleep_s=0.0):
    rgb = rgb.copy()
    rgb[0, :3] = [MARK, [failure] * 3, [round(10 * sleep_s)] * 3]
    return rgb


def _order(rgb):
    return (rgb[0, 1, 0], rgb[0, 2, 0] / 10) if tuple(rgb[0, 0]) == MARK else (0, 0.0)


class ObedientDetector(BlobDetector):
    last_batch = 0

    @property
    def revision(self):
        """Tests read these counts from the node's description."""
        counts = "encoded_prompts", "encoded_views", "last_batch"
        return json.dumps({name: getattr(self, name) for name in counts})

    def encode_prompts(self, texts, joint=False):
        """A prompt that is a folder's path is encoded until a file `finish` appears in it."""
        for folder in (Path(text) for text in texts if text.startswith("/")):
            (folder / "encoding").touch()
            while not (folder / "finish").exists():
                time.sleep(0.01)
        return super().encode_prompts(texts, joint)

    def encode_views(self, views):
        import torch

        self.last_batch = len(views)
        failures, sleeps_s = zip(*(_order(view.rgb) for view in views), strict=True)
        time.sleep(max(sleeps_s))
        if OUT_OF_MEMORY in failures:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return super().encode_views(views)

    def detect(self, features, prompts):
        return [
            Proposals(p.boxes_xyxy, p.scores * np.nan) if _order(rgb)[0] == NON_FINITE else p
            for rgb, p in zip(features, super().detect(features, prompts), strict=True)
        ]


if __name__ == "__main__":
    from ovood_ros.node.main import main

    main(ObedientDetector())
