"""How fast the review page is with 10,000 events, in Chromium.

python benchmarks/review.py              # a generated video of 10,000 small frames
python benchmarks/review.py drive.mp4    # the frames of your own video
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from browsing import launched, reviewing
from large_run import write_large_run

EVENTS, STEPS = 10_000, 20
LOOK_MS = 1000
"""How long the reviewer looks at each event."""
SHOWN = """async (before) => {
  const stage = document.getElementById("stage");
  while ((stage.dataset.key ?? null) === before) await new Promise((go) => setTimeout(go, 2));
  await stage.querySelector("img").decode();
  return stage.dataset.key;
}"""


def main(video: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch, launched() as browser:
        run = write_large_run(Path(scratch, "run"), EVENTS, video, frames=EVENTS)
        page, start_s = browser.new_page(), time.perf_counter()
        with reviewing(run) as (_, address):
            print(f"the server starts in {time.perf_counter() - start_s:.2f} s")
            start_s = time.perf_counter()
            page.goto(address)
            key = page.evaluate(SHOWN, None)
            print(f"the page shows its first picture in {time.perf_counter() - start_s:.2f} s")
            for name, pressed, look_ms in (
                ("a step", "ArrowRight", LOOK_MS),
                ("a verdict and its step", "y", LOOK_MS),
                ("a step with no pause", "ArrowRight", 0),
            ):
                times_s = []
                for _ in range(STEPS):
                    page.wait_for_timeout(look_ms)
                    start_s = time.perf_counter()
                    page.keyboard.press(pressed)
                    key = page.evaluate(SHOWN, key)
                    times_s.append(time.perf_counter() - start_s)
                print(
                    f"{name}: median {statistics.median(times_s):.3f} s, most {max(times_s):.3f} s"
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
