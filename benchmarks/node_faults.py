"""How soon each fault shows in /diagnostics, and how soon it clears, at 10 Hz.

scripts/isolated python benchmarks/node_faults.py
"""

import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from node.blob_node import ordered
from node.faults import BLIND, good, recovers
from node.rig import Rig, image


def main() -> None:
    with Rig({"health.enabled": True, "node.give_up_s": 600.0}) as rig:

        def feed(frame: Any) -> None:
            rig.publish("image", frame())

        hang = [image(ordered(good(), sleep_s=2.5))]
        cases = [("camera", fault, partial(feed, frame)) for fault, frame in BLIND.items()] + [
            ("camera", "no frames", None),
            ("camera", "odd stamp", partial(feed, lambda: image(good(), 0))),
            ("model", "stuck", partial(feed, lambda: hang.pop() if hang else image(good()))),
        ]
        print("| Fault | Shows after (s) | Clears after (s) |\n|---|---|---|")
        recovers(rig)
        for part, fault, cause in cases:
            start_s = time.monotonic()
            rig.diagnosis(part, fault, feed=cause)
            shown_s = time.monotonic()
            recovers(rig)
            print(f"| {fault} | {shown_s - start_s:.1f} | {time.monotonic() - shown_s:.1f} |")


if __name__ == "__main__":
    main()
