"""A real browser, and `ovood review` as a process of its own."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = "disable-gpu disable-quic disable-background-networking disable-component-update"
MARKUP = "<img src=x onerror=window.injected=1><script>window.injected=1<"
"""A name that would run as code, if a page took it for markup."""
LAYOUT = """() => {
  const problems = [], width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) problems.push("the page scrolls sideways");
  for (const part of document.querySelectorAll(".scroll, .panel"))
    if (part.scrollWidth > part.clientWidth + 1) problems.push(`spills: ${part.innerText}`);
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const range = new Range(), text = texts.currentNode;
    range.selectNode(text);
    const box = range.getBoundingClientRect();
    if (!text.data.trim() || !box.width) continue;
    const size = parseFloat(getComputedStyle(text.parentElement).fontSize);
    if (Math.min(size, box.height) < 10) problems.push(`small: ${text.data}`);
    const cut = getComputedStyle(text.parentElement).textOverflow === "ellipsis";
    if (box.left < 0 || (box.right > width && !cut)) problems.push(`outside: ${text.data}`);
  }
  return problems;
}"""


def chromium():
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def launched():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in FLAGS.split()]
        yield playwright.chromium.launch(executable_path=chromium(), args=flags)


@contextmanager
def reviewing(run, *options):
    """Yields the process and its address."""
    words = [sys.executable, "-m", "bag_tools", "review", str(run), "--port", "0", *options]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, next(line for line in server.stdout if "http://" in line).split()[-1]
        finally:
            server.kill()
