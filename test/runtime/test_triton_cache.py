"""Triton compiles for a GPU without one, so its real cache is tested here."""

import errno
import os

import pytest
import torch

from ovood_ros.runtime import kernels

triton = pytest.importorskip("triton", minversion="3.3")


def _double(x):
    triton.language.store(x, 2 * triton.language.load(x))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TRITON_CACHE_MANAGER", kernels.CACHE_MANAGER)
    return tmp_path / "cache"


def binary():
    source = triton.compiler.ASTSource(triton.jit(_double), {"x": "*fp32"})
    code = triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 80, 32)).kernel
    assert code.startswith(b"\x7fELF")
    return code


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("name", ["_double.json", "_double.cubin", "__grp__*.json", "*n.crc32"])
def test_a_damaged_file_is_compiled_again_and_mended(cache, name, share):
    sound = binary()
    for file in (files := list(cache.rglob(name))):
        os.truncate(file, int(share * file.stat().st_size))
    assert files
    assert binary() == sound
    [mended] = cache.rglob("*.cubin")
    written_ns = mended.stat().st_mtime_ns
    assert binary() == mended.read_bytes() == sound
    assert mended.stat().st_mtime_ns == written_ns


def test_a_folder_that_cannot_be_made_is_not_needed(cache):
    cache.touch()
    assert binary()


def test_a_disk_that_fills_up_is_not_needed(cache, monkeypatch):
    def replace(source, target, replace=os.replace):
        if target.startswith(str(cache)) and target.endswith(".cubin"):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    assert binary()
    assert not list(cache.glob("*/*.cubin"))


@pytest.mark.parametrize(("own", "used"), [(None, kernels.CACHE_MANAGER), ("a:B", "a:B")])
def test_triton_gets_this_cache_unless_the_user_has_one(monkeypatch, own, used):
    monkeypatch.setattr(os, "environ", {"TRITON_CACHE_MANAGER": own} if own else {})
    monkeypatch.setattr(kernels.shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr(triton.runtime, "driver", None)
    kernels.triton_usable.__wrapped__(torch.device("cuda"))
    assert os.environ["TRITON_CACHE_MANAGER"] == used
