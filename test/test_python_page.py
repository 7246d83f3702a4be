"""The examples of docs/python.md, run in order as one program."""

import re
from pathlib import Path

import pytest
from recordings import drive, time_ns

from ovood_ros.frames import Result
from ovood_ros.wire.images import encode_jpeg

PAGE = Path(__file__).parents[1] / "docs" / "python.md"


@pytest.mark.weights
def test_the_examples_run_as_they_are_written(default_weights, tmp_path, monkeypatch):
    """The page leaves two things to its reader: the file `road.jpg` and the list `frames`."""
    pictures = list(drive(2))
    monkeypatch.chdir(tmp_path)
    Path("road.jpg").write_bytes(encode_jpeg(pictures[0]))
    names = {"frames": [(rgb, time_ns(index)) for index, rgb in enumerate(pictures)]}
    text = PAGE.read_text("utf-8")
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.S | re.M):
        # The blank lines make a traceback name the line of the page.
        code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(code, PAGE, "exec"), names)
    assert isinstance(names["result"], Result) and len(names["result"].candidates)
    assert "ladder" in names["pipeline"].config.prompts
