"""`ovood convert`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    dataset: Annotated[Path, typer.Argument(help="A dataset as downloaded, or a COCO file.")],
    out: Annotated[Path, typer.Option(metavar="BAG", help="The bag to make; it must not exist.")],
    bag_version: Annotated[
        int, typer.Option(min=8, max=9, help="Of metadata.yaml. Humble cannot open 9.")
    ] = 8,
) -> None:
    """Write a dataset as a ROS 2 bag (MCAP), with its ground truth."""
    from bag_tools.convert import convert
    from bag_tools.datasets import open_dataset
    from bag_tools.runs.progress import progress_bar

    found = open_dataset(dataset)
    with progress_bar("Converting") as bar:
        convert(found, out, 9 if bag_version == 9 else 8, bar.track)
    labelled = sum(sample.labelled for sample in found.samples)
    print(f"{found.name}: {len(found.samples)} frames, {labelled} of them labelled, are in {out}")
    if missing := [sample.image for sample in found.samples if not sample.image.is_file()]:
        print(f"note: {len(missing)} have no image and will count as misses, such as {missing[0]}")
    if found.note:
        print(f"note: {found.note}")
