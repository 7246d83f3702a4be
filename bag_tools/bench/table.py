"""The results as Markdown tables and as JSON."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bag_tools.files import atomic
from ovood_ros.runtime.weights import RANDOM

VERSION = 1
INTERFACES = ("python", "offline", "node")
STOCKS = {"stock_float32": "Stock float32", "stock_float16": "Stock half autocast"}

Rows = Sequence[Mapping[str, Any]]


def speed_up(row: Mapping[str, Any], stock: str = "stock_float32") -> float:
    return float(row["times"][stock]["median_ms"] / row["times"]["python"]["median_ms"])


def _ms(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def _table(lines: Sequence[Mapping[str, str]]) -> str:
    """Lines map a heading to a cell. Columns are padded, to read well in a terminal too."""
    headings = list(dict.fromkeys(heading for line in lines for heading in line))
    cells = [headings, *([line.get(heading, "") for heading in headings] for line in lines)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)


def _times(row: Mapping[str, Any], interface: str) -> dict[str, str]:
    times = row["times"][interface]
    line = {
        "Case": row["name"],
        "Interface": interface,
        "Precision": row["precision"],
        "Median ms": _ms(times["median_ms"]),
        "p99 ms": _ms(times["p99_ms"]),
        "Calls": str(times["calls"]),
    }
    for stock, heading in STOCKS.items():
        if interface == "python" and stock in row["times"]:
            stock_ms = _ms(row["times"][stock]["median_ms"])
            line[heading] = f"{stock_ms} ms ({speed_up(row, stock):.1f}x)"
    return line


def _costs(row: Mapping[str, Any]) -> dict[str, str]:
    memory = row["memory_gb"]
    stages = [f"{name} {ms:.2f}" for name, ms in row["stages_ms"].items() if name != "total"]
    line = {
        "Case": row["name"],
        "Start-up s": str(row.get("startup_s", "")),
        "Resident GB": str(memory["resident"]),
    }
    if "gpu" in memory:
        card = f" ({memory['card']})" if "card" in memory else ""
        line["GPU GB (whole card)"] = f"{memory['gpu']}{card}"
    return {**line, "Median ms by stage": ", ".join(stages)}


def _notes(rows: Rows) -> list[str]:
    notes = [
        f"{row['hardware']}; torch {row['torch']}, transformers {row['transformers']}; "
        f"{row['size_wh'][0]}x{row['size_wh'][1]} frames ({row['frames']})."
        for row in rows
    ]
    if random := [row["name"] for row in rows if row["weights_revision"] == RANDOM]:
        which = "" if len(random) == len(rows) else f" for {'; '.join(random)}"
        notes.append(f"Random weights of full size{which}: good for timing only.")
    notes += [f"{r['name']} ran on a slower path: {r['fallback']}." for r in rows if r["fallback"]]
    return list(dict.fromkeys(notes))


def markdown(rows: Rows) -> str:
    times = [_times(row, name) for row in rows for name in INTERFACES if name in row["times"]]
    return "\n\n".join(["\n".join(_notes(rows)), _table(times), _table(list(map(_costs, rows)))])


def write(rows: Rows, folder: Path) -> None:
    with atomic(folder) as scratch:
        scratch.mkdir()
        record = json.dumps({"version": VERSION, "cases": rows}, indent=1)
        (scratch / "bench.json").write_text(record + "\n", "utf-8")
        (scratch / "bench.md").write_text(markdown(rows) + "\n", "utf-8")
