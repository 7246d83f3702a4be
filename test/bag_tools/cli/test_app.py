import struct
import subprocess
import sys
import zlib

import pytest
from fakes import scene
from recordings import png

from bag_tools.cli import main
from bag_tools.cli.app import COMMANDS

HEAVY = {"torch", "numpy", "pydantic", "rosbags", "cv2", "av", "rich"}


def python(code, *words):
    return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)


def test_help_imports_no_heavy_library():
    shown = python("import sys; from bag_tools.cli import main; main(['-h']); print(*sys.modules)")
    assert set(COMMANDS) < set(shown.stdout.split())
    assert not HEAVY & set(shown.stdout.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"Usage: ovood {command}" in capsys.readouterr().out


def test_an_unknown_command_gets_the_nearest(capsys):
    assert main(["detcet"]) == 2
    assert "'detect'" in capsys.readouterr().err


def test_a_bug_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr("bag_tools.cli.detect.load", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        main(["detect", "a", "--out", "b"])


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        (["--config", "big.yaml"], "limit of 256 KiB"),
        (["--set", f"prompts={list(map(str, range(300)))}"], "limit of 256"),
        ([], "limit of 64,000,000 pixels"),
    ],
)
def test_what_is_over_a_limit_is_refused_under_a_memory_cap(words, limit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = png(scene())
    head = b"IHDR" + struct.pack(">II", 60_000, 60_000) + image[24:29]
    huge = image[:12] + head + struct.pack(">I", zlib.crc32(head)) + image[33:]
    (tmp_path / "huge.png").write_bytes(huge)
    with (tmp_path / "big.yaml").open("wb") as file:
        file.truncate(2**33)
    capped = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31));"
        "from bag_tools.cli import main; c = main(); print('torch' in sys.modules); sys.exit(c)"
    )
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    refused = python(capped, "detect", "huge.png", "--out", "run", *words)
    assert (refused.returncode, refused.stdout) == (2, "False\n")
    assert limit in refused.stderr
