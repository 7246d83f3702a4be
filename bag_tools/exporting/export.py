"""`ovood export RUN`: writes one of the formats, and says what went into it."""

from collections import Counter
from pathlib import Path
from typing import Literal

from bag_tools.datasets.unreviewed import UNREVIEWED, UNREVIEWED_LIST
from bag_tools.exporting.coco import coco_layout
from bag_tools.exporting.dataset import HAZARD, write_dataset
from bag_tools.exporting.frames import Which, exported_frames
from bag_tools.exporting.names import Stems
from bag_tools.exporting.yolo import yolo_layout
from bag_tools.files import atomic
from bag_tools.runs.folder import Run
from ovood_ros.errors import InputError

Format = Literal["coco", "yolo", "foxglove"]
LAYOUTS = {"coco": coco_layout, "yolo": yolo_layout}


def export_run(
    run: Run, form: Format, out: Path, which: Which | None = None, rate_hz: float | None = None
) -> list[str]:
    """`out` appears when it is whole. Returns lines for the user."""
    if out.exists() or out.is_symlink():
        raise InputError(f"{out} exists already; nothing was overwritten")
    if form == "foxglove" and out.suffix != ".mcap":
        raise InputError(f"Foxglove opens files by their suffix; let {out} end in .mcap")
    frames = exported_frames(run, which or ("reviewed" if form in LAYOUTS else "all"), rate_hz)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as scratch:
        if form in LAYOUTS:
            return _of_dataset(write_dataset(scratch, LAYOUTS[form], frames, Stems(run.sources)))
        from bag_tools.exporting.foxglove import write_foxglove

        return _of_mcap(write_foxglove(scratch, frames, run.sources))


def _of_dataset(counts: Counter[str]) -> list[str]:
    if not counts["frames"]:
        raise InputError("none of the chosen frames could be decoded")
    remarks = {
        "false": "Boxes that were judged false, and are left out",
        UNREVIEWED: f"Boxes with no verdict, which have the class '{UNREVIEWED}'",
        "unreviewed frames": f"Frames that are not ground truth, listed in {UNREVIEWED_LIST}",
        "undecodable": "Frames that cannot be decoded, and are left out",
    }
    lines = [f"{words}: {counts[key]}" for key, words in remarks.items() if counts[key]]
    return [f"Frames: {counts['frames']}", f"Hazards: {counts[HAZARD]}", *lines]


def _of_mcap(counts: Counter[str]) -> list[str]:
    lines = [f"Frames: {counts['frames']}"]
    if not counts["calibration"]:
        lines.append("The source has no usable calibration, so there is nothing in 3D.")
    elif not counts["transform"]:
        lines.append(
            "The run does not know where the camera is mounted, so there is nothing in 3D."
        )
    return lines
