"""Times every case of the table in docs/speed.md, on the GPU if there is one, else on the CPU.

    python benchmarks/targets.py [--tests] [--out FOLDER] [WORD...]

Words choose the cases whose names hold them. Weights are random, except OWL-ViT's where they are
on disk. On a GPU all cases load at once, beside the GPU tests if those are asked for, and are then
timed one after the other; `default` runs last and alone, for its start-up and the card's memory.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

from bag_tools.bench.case import Case
from bag_tools.bench.process import measure
from bag_tools.bench.table import markdown, write
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.errors import ModelError
from ovood_ros.runtime.weights import RANDOM, weights_folder

ROOT = Path(__file__).parents[1]
GPU = Path("/dev/nvidiactl").exists()  # Asking torch would add seconds, and its memory.
LOADED = {}
PROMPTS = "default, text prompts"
TWO = {"prompts": ["foreground objects:0.6", "objects on road:0.4"], "road.source": "none"}
ONE = {**TWO, "prompts": ["objects on road"]}
SIZES_WH = {"": (1920, 1080), ", 720p": (1280, 720), ", 4K": (3840, 2160)}
CASES = {
    # The preset, its changed keys, and what differs in the case.
    **{
        preset + size + kind: (preset, {}, {"size_wh": size_wh, "still": bool(kind)})
        for preset in ("default", "fast")
        for size, size_wh in SIZES_WH.items()
        for kind in ("", ", stills")
    },
    "default, 6 cameras": ("default", {}, {"cameras": 6}),
    PROMPTS: ("default", {"prompts": ONE["prompts"]}, {}),
    "accurate": ("accurate", {}, {}),
    "grounding_dino, one prompt": ("grounding_dino", ONE, {}),
    "grounding_dino, one prompt, 544p": ("grounding_dino", {**ONE, "views.side_px": 960}, {}),
    "grounding_dino, two prompts": ("grounding_dino", TWO, {}),
    **{f"{n}, two prompts": (n, TWO, {}) for n in ("omdet_turbo", "yolo_world", "mdetr", "owlv2")},
    **{name: (name, {}, {}) for name in ("detr", "yolov8")},
}


def case_of(name, seconds):
    preset, settings, changes = CASES[name]
    config = load_config(preset, None, settings)
    try:
        real = config.detector.name == "owlvit" and weights_folder(config.detector)
    except ModelError:
        real = False
    config = config if real else changed(config, {"detector.weights": RANDOM})
    return replace(Case(name, config, seconds), **changes)


def load(name, seconds):
    """Loads a case in its own process, with few threads, since others may be loading too."""
    import torch

    from bag_tools.bench.benchmark import Benchmark

    threads = torch.get_num_threads()
    torch.set_num_threads(min(2, threads))
    LOADED[name] = benchmark = Benchmark(case_of(name, seconds), 0.0)
    if name == PROMPTS:
        many = changed(benchmark.case.config, {"prompts": [f"object {i}" for i in range(50)]})
        benchmark.jobs["python_50_prompts"] = benchmark.job_of(benchmark.pipeline.variant(many))
    if GPU:
        for job in benchmark.jobs.values():
            job()
    torch.set_num_threads(threads)


def run(name):
    row = LOADED[name].run()
    del row["startup_s"]
    row["memory_gb"].pop("card", None)
    return row


def start_tests():
    """A process for each file with GPU tests; other files may need what a GPU machine lacks."""
    files = [path for path in (ROOT / "test").rglob("test_*.py") if "mark.gpu" in path.read_text()]
    return [
        subprocess.Popen(
            [sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "gpu and not accept", path],
            cwd=ROOT,
            env={**os.environ, "OMP_NUM_THREADS": "2"},
        )
        for path in files
    ]


def measure_together(names, seconds, tests=()):
    """A row for each case that works. Timing starts when all have loaded and the tests are over."""
    pools = {name: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for name in names}
    loads = {name: pool.submit(load, name, seconds) for name, pool in pools.items()}
    wait(loads.values())
    for process in tests:
        process.wait()
    rows = []
    for name, pool in pools.items():
        outcome = loads[name] if loads[name].exception() else pool.submit(run, name)
        if error := outcome.exception():
            print(f"{name} failed: {error!r}", file=sys.stderr)
        else:
            rows.append(outcome.result())
            print(name, rows[-1]["times"]["python"], file=sys.stderr)
    with ThreadPoolExecutor(len(pools) or 1) as closing:
        closing.map(ProcessPoolExecutor.shutdown, pools.values())
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--tests", action="store_true", help="run the GPU tests too")
    parser.add_argument("--seconds", type=float, help="for each job; GPU: 0.6, CPU: 4")
    parser.add_argument("--out", type=Path, help="a new folder for bench.json and bench.md")
    options = parser.parse_args()
    if options.out and options.out.exists():
        parser.error(f"{options.out} exists already")
    names = [name for name in CASES if any(word in name for word in options.words or [""])]
    names = [name for name in names if GPU or not ("cameras" in name or "544p" in name)]
    others = [name for name in names if name != "default"]
    seconds = options.seconds or (0.6 if GPU else 4.0)
    tests = start_tests() if GPU and options.tests else []
    groups = [others] if GPU else [[name] for name in others]
    rows = [row for group in groups for row in measure_together(group, seconds, tests)]
    if "default" in names:
        rows.insert(0, measure(case_of("default", max(seconds, 1.5))))
    print(markdown(rows))
    for times in (row["times"] for row in rows if row["name"] == PROMPTS):
        ratio = times["python_50_prompts"]["median_ms"] / times["python"]["median_ms"]
        print(f"\n50 text prompts take {ratio:.3f} times as long as one.")
    if options.out:
        write(rows, options.out)
    return int(len(rows) < len(names) or any(process.returncode for process in tests))


if __name__ == "__main__":
    sys.exit(main())
