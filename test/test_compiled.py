"""Whatever has happened to numba's cache, a loop compiles again and gives the right answer."""

import errno
import importlib.util
import os
import sys
import tempfile
from pathlib import Path

import numba
import pytest

from ovood_ros.compiled import compiled

DAMAGES = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "hole": lambda data: data[:100] + bytes(len(data[100:1100])) + data[1100:],
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs a loop as a new process would. Returns its answer, and whether it came from disk."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    path = tmp_path / "cached_loop.py"

    def run(gain=2):
        source = f"def loop(x):\n    return {gain} * x\n"
        if not path.exists() or path.read_text() != source:
            path.write_text(source)
        module = importlib.util.module_from_spec(
            importlib.util.spec_from_file_location(path.stem, path)
        )
        monkeypatch.setitem(sys.modules, path.stem, module)
        exec(compile(source, path, "exec"), vars(module))
        loop = compiled(module.loop)
        return loop(21), bool(loop.stats.cache_hits)

    return run


def refuse(code):
    def raising(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    return raising


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_file_is_compiled_again_and_mended(start, tmp_path, suffix, damage):
    assert start() == (42, False)
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert [start(), start()] == [(42, False), (42, True)]


def test_a_full_disk_costs_only_the_cache(start, monkeypatch):
    with monkeypatch.context() as full:
        full.setattr(os, "replace", refuse(errno.ENOSPC))
        assert [start(), start()] == [(42, False)] * 2
    assert [start(), start()] == [(42, False), (42, True)]


def test_an_older_sources_code_never_runs_under_a_new_index(start, tmp_path):
    """That is what is left if the disk fills, or the power fails, between the two files."""
    start(gain=2)
    [file] = tmp_path.rglob("*.nbc")
    old = file.read_bytes()
    start(gain=10)
    file.write_bytes(old)
    assert start(gain=10) == (210, False)


def test_a_read_only_install_and_home_need_no_cache(start, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "makedirs", refuse(errno.EROFS))
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse(errno.EROFS))
    assert start() == (42, False)
    assert not list(tmp_path.rglob("*.nb?"))


def test_no_loop_of_the_project_uses_numbas_own_cache():
    root = Path(__file__).parents[1]
    sources = [path for name in ("ovood_ros", "bag_tools") for path in (root / name).rglob("*.py")]
    assert [path.name for path in sources if "cache=True" in path.read_text()] == ["compiled.py"]
