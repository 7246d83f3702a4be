"""A sweep's table: in the terminal, as Markdown and as CSV."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import yaml

from bag_tools.datasets import Dataset
from bag_tools.files import as_text, atomic
from bag_tools.scoring.metrics import figure_names
from bag_tools.scoring.table import Table, cell, heading, seen_mark, seen_note, titled
from bag_tools.sweep.lines import Line, Suggestion
from bag_tools.sweep.plan import BorrowedRow, Plan
from ovood_ros.config.keys import to_flat


def why_not_comparable(plan: Plan, dataset: Dataset, changed: bool) -> str:
    """Empty if the published figures stand on the same frames and settings, or there are none."""
    ours = dataset.name, sum(sample.labelled for sample in dataset.samples)
    if not any(row.published for row in plan.rows):
        return ""
    if plan.published_on is None:
        return "the published figures are from test frames whose labels are withheld"
    if plan.published_on != ours:
        return "the published figures are from {1} frames of {0}".format(*plan.published_on)
    return "the settings were changed" if changed else ""


def sweep_table(
    plan: Plan, dataset: Dataset, lines: Sequence[Line], best: Sequence[Suggestion], doubt: str
) -> Table:
    columns = [key for name in plan.columns for key in (name, "interval")[: 1 + (name == "AP")]]
    rows = []
    for line in lines:
        published = dict(zip(plan.columns, line.row.published, strict=False))
        cells = [
            cell(line.figures, key)
            + ("" if published.get(key) is None else f" ({cell(published, key)})")
            for key in columns
        ]
        mark = " (not run)" if line.error else seen_mark(line.figures)
        rows.append([line.detector + mark, line.prompts, *cells])
    notes = [plan.note, dataset.note]
    if any(line.row.published for line in lines):
        notes.append("In brackets: as published." + (f" NOT COMPARABLE: {doubt}." if doubt else ""))
    for line in lines:
        if line.error:
            notes.append(f"{line.detector} was not run: {line.error}")
            continue
        notes += seen_note(line.figures)
        if isinstance(line.row, BorrowedRow):
            notes.append(
                f"{line.detector} runs another detector's rows at the threshold "
                f"{line.config.threshold:g}, which --set threshold changes."
                + " Its AP also ranks the boxes under it."
                * line.config.rank_below_threshold
            )
        if line.figures["AP"] == 0:
            notes.append(_why_nothing(line))
        if failed := line.figures["frames_failed"]:
            notes.append(f"{line.detector}: {failed} frames failed, and count as misses.")
    notes += map(_in_words, best)
    frames = sum(sample.labelled for sample in dataset.samples)
    return Table(
        titled(f"{plan.title}: {dataset.name}, {frames} frames", plan.protocol),
        ["detector", "prompts", *(heading(key, plan.protocol) for key in columns)],
        rows,
        text_columns=2,
        notes=list(dict.fromkeys(filter(None, notes))),
    )


def _why_nothing(line: Line) -> str:
    """The step that lost most objects of a row that found none."""
    losses = [loss for frame in line.frames for loss in frame.losses]
    step = Counter(step for step, _ in losses).most_common(1)[0][0]
    if step == "detector" and not line.config.rank_below_threshold:
        step = f"no box on them reaches the threshold of {line.config.threshold:g}"
    text = f"{line.detector} with {line.prompts} has AP 0; most objects were lost here: {step}."
    if step == "threshold":
        best = max(score for own, score in losses if own == step)
        text += f" It is {line.config.threshold:g}, and the best of them scores {best:.2g}."
    return text


def _in_words(best: Suggestion) -> str:
    low, high = best.interval
    text = (
        f"Suggested for {best.line.detector}: {best.line.prompts}. Chosen on {best.halves[0]}, "
        f"it has AP {best.ap:.3f} ({low:.3f} to {high:.3f}) on {best.halves[1]}"
    )
    if best.single is best.line:
        return f"{text}."
    return f"{text}, where the best single prompt, {best.single.prompts}, has {best.single_ap:.3f}."


def write_sweep(
    out: Path,
    plan: Plan,
    table: Table,
    lines: Sequence[Line],
    best: Sequence[Suggestion],
    doubt: str,
) -> None:
    keys = [*figure_names(), "AP_low", "AP_high"]
    published = plan.columns if any(line.row.published for line in lines) else []
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as folder:
        folder.mkdir()
        (folder / "sweep.md").write_text(table.markdown(), "utf-8")
        with (folder / "sweep.csv").open("w", newline="", encoding="utf-8-sig") as file:
            writer = csv.writer(file)
            words = ["detector", "prompts", "protocol", "not_comparable", "error"]
            writer.writerow([*words, *keys, *(f"published_{key}" for key in published)])
            for line in lines:
                words = [line.detector, line.prompts, plan.protocol.label, doubt, line.error]
                theirs = line.row.published or [None] * len(published)
                writer.writerow([*map(as_text, words), *map(line.figures.get, keys), *theirs])
        for suggestion in best:
            text = yaml.safe_dump(
                to_flat(suggestion.line.config), allow_unicode=True, sort_keys=False
            )
            (folder / f"best_{suggestion.line.detector}.yaml").write_text(text, "utf-8")
