"""`ovood convert`"""

from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.running import Topics


def command(
    dataset: Annotated[
        Path,
        typer.Argument(help="A dataset or an export as downloaded; with --truth, a recording."),
    ],
    out: Annotated[Path, typer.Option(metavar="BAG", help="The bag to make; it must not exist.")],
    truth: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The labels of a recording that holds none.")
    ] = None,
    topics: Topics = None,
    bag_version: Annotated[
        int, typer.Option(min=8, max=9, help="Of metadata.yaml. Humble cannot open 9.")
    ] = 8,
) -> None:
    """Write a dataset as a ROS 2 bag (MCAP), with its ground truth."""
    from bag_tools.convert import convert
    from bag_tools.datasets import open_dataset
    from bag_tools.runs.progress import progress_bar
    from bag_tools.sources import Selection, find_sources
    from bag_tools.sources.labelled import recordings_beside, with_frames

    found = open_dataset(truth or dataset)
    if recordings := [dataset] if truth else recordings_beside(found):
        found = with_frames(found, find_sources(recordings, Selection(tuple(topics or ()))))
    with progress_bar("Converting") as bar:
        convert(found, out, 9 if bag_version == 9 else 8, bar.track)
    labelled = sum(sample.labelled for sample in found.samples)
    print(f"{found.name}: {len(found.samples)} frames, {labelled} of them labelled, are in {out}")
    if missing := [sample.image for sample in found.samples if not sample.has_image]:
        print(f"note: {len(missing)} have no image and will count as misses, such as {missing[0]}")
    if found.note:
        print(f"note: {found.note}")
