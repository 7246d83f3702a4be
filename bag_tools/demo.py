"""Replays a generated drive or a dataset through the node, and leaves annotated frames."""

import argparse
import shlex
import sys
from pathlib import Path

from rich import print as rich_print
from rich.table import Table

from bag_tools.cli import main as ovood
from bag_tools.runs.folder import Run
from bag_tools.scoring.pairing import open_truth
from bag_tools.synthetic.bag import write_bag
from bag_tools.synthetic.scenarios import DEMO
from ovood_ros.detections import shown_name
from ovood_ros.drawing import annotate_result
from ovood_ros.wire.images import encode_jpeg


def annotate_run(run: Run, truth: Path, folder: Path) -> None:
    folder.mkdir()
    samples = {sample.id: sample for sample in open_truth(truth).samples}
    for record, rgb in run.pictures(run.records()):
        labels = samples[record.name or str(record.index)].truth()
        drawn = annotate_result(rgb, record.result, labels.hazards_xyxy if labels else None)
        name = Path(record.name).name or f"{record.index:02}"
        (folder / f"{name}.jpg").write_bytes(encode_jpeg(drawn))


def last_objects(run: Run) -> Table:
    """What a planner is told at the run's last frame."""
    *_, last = run.records()
    columns = "track", "name", "range", "width", "closing speed", "time to contact", "in path"
    table = Table(*columns, title="The objects of the last frame", title_justify="left", box=None)
    for found in last.result.objects:
        table.add_row(
            str(found.track_id),
            shown_name(found.label, found.name),
            f"{found.range_m:.1f} m",
            f"{found.width_m:.2f} m",
            f"{found.closing_speed_mps:.1f} m/s",
            f"{found.time_to_contact_s:.1f} s",
            "yes" if found.in_path else "no",
        )
    return table


def _call(*words: str | Path) -> None:
    print(f"\n$ ovood {shlex.join(map(str, words))}", flush=True)
    if code := ovood([str(word) for word in words]):
        sys.exit(code)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("make demo", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder that does not exist")
    parser.add_argument("--data", type=Path, help="a real dataset, in place of the synthetic drive")
    options = parser.parse_args(arguments)
    out, data = options.out, options.data
    if out.exists():
        parser.exit(2, f"error: {out} exists already\n")
    bag, run = out / "bag", out / "run"
    if data:
        _call("convert", data.expanduser(), "--out", truth := bag)
        _call("eval", bag, "--live", "--out", run)
    else:
        print("Rendering a synthetic drive: a cone, a carton and a ball on a country road.")
        truth = write_bag(DEMO, bag)
        _call("eval", bag, "--truth", truth, "--live", "--out", run, "--video")
        rich_print("", last_objects(Run(run)))
    annotate_run(Run(run), truth, out / "frames")
    print(f"\nAnnotated frames (red: hazards, green: the truth): {out / 'frames'}")
    if not data:
        print(
            "These frames are synthetic: the score shows that the install works, not how good "
            "the detector is.\nFor real frames: make demo DATA=path/to/dataset"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
