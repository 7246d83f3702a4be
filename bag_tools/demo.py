"""Converts a dataset, replays it through the node, and leaves annotated frames."""

import argparse
import shlex
import sys
from pathlib import Path

from bag_tools.cli import main as ovood
from bag_tools.runs.folder import Run
from bag_tools.scoring.pairing import open_truth
from bag_tools.synthetic.country import write_drive
from ovood_ros.drawing import annotate_result
from ovood_ros.wire.images import encode_jpeg


def annotate_run(run: Run, bag: Path, folder: Path) -> None:
    folder.mkdir()
    samples = {sample.id: sample for sample in open_truth(bag).samples}
    for record, rgb in run.pictures(run.records()):
        truth = samples[record.name].truth()
        drawn = annotate_result(rgb, record.result, truth.hazards_xyxy if truth else None)
        (folder / f"{Path(record.name).name}.jpg").write_bytes(encode_jpeg(drawn))


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("make demo", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder that does not exist")
    parser.add_argument("--data", type=Path, help="a real dataset, in place of the synthetic drive")
    options = parser.parse_args(arguments)
    out, data = options.out, options.data
    if out.exists():
        parser.exit(2, f"error: {out} exists already\n")
    if data is None:
        print("Rendering a synthetic drive: a cone, a carton and a ball on a country road.")
        write_drive(data := out / "synthetic")
    bag, run = out / "bag", out / "run"
    for words in (
        ["convert", data.expanduser(), "--out", bag],
        ["eval", bag, "--live", "--out", run],
    ):
        print(f"\n$ ovood {shlex.join(map(str, words))}", flush=True)
        if code := ovood(words):
            return code
    annotate_run(Run(run), bag, out / "frames")
    print(f"\nAnnotated frames (red: hazards, green: the truth): {out / 'frames'}")
    if options.data is None:
        print(
            "These frames are synthetic: the score shows that the install works, not how good "
            "the detector is.\nFor real frames: make demo DATA=path/to/dataset"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
