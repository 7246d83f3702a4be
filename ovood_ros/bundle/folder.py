"""A bundle's files. Each has a checksum, and none can run Python code."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovood_ros.bundle.manifest import VERSION, Manifest
from ovood_ros.errors import ModelError

CHECKSUMS, MANIFEST, ARRAYS, TOKENIZER = "SHA256SUMS", "bundle.json", "arrays.npz", "tokenizer.json"
GRAPH_FILES = (".onnx", ".onnx.data")
INT8 = ".int8"
"""Added to the name of an image network, for its twin in that precision."""

Arrays = dict[str, NDArray[Any]]


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def finish_bundle(folder: Path, manifest: Manifest, arrays: Arrays) -> None:
    """Adds what describes the graphs in the folder, and last the checksums."""
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1))
    np.savez(folder / ARRAYS, **arrays)  # type: ignore[arg-type]
    lines = [f"{sha256_of(file)}  {file.name}\n" for file in sorted(folder.iterdir())]
    (folder / CHECKSUMS).write_text("".join(lines))


class Bundle:
    def __init__(self, name: str, threads: int) -> None:
        self.path = Path(name).expanduser().absolute()
        if not (self.path / CHECKSUMS).is_file():
            raise ModelError(f"{self.path} is no bundle: it lacks {CHECKSUMS}; see 'ovood bundle'")
        try:
            self._files = self._verified_files(threads)
            self.revision = sha256_of(self.path / CHECKSUMS)
            manifest = json.loads(self.file(MANIFEST).read_bytes())
            if manifest["version"] != VERSION:
                raise ModelError(
                    f"the bundle {self.path} has format version {manifest['version']}, and this "
                    f"release reads {VERSION}; make it again with this release's 'ovood bundle'"
                )
            self.manifest = Manifest.model_validate(manifest)
            with np.load(self.file(ARRAYS)) as arrays:
                self._arrays = dict(arrays)
        except (OSError, ValueError, KeyError) as error:
            raise self.damaged(" ".join(str(error).split())) from None

    def file(self, name: str) -> Path:
        if name not in self._files:
            raise self.damaged(f"{CHECKSUMS} does not list {name}")
        return self.path / name

    def arrays(self, prefix: str) -> Arrays:
        """Those named `prefix/NAME`, by NAME."""
        named = ((*key.rpartition("/"), array) for key, array in self._arrays.items())
        return {name: array for group, _, name, array in named if group == prefix}

    def damaged(self, reason: str) -> ModelError:
        return ModelError(f"the bundle {self.path} is damaged ({reason:.200}); copy it again")

    def _verified_files(self, threads: int) -> set[str]:
        lines = (line.partition("  ") for line in (self.path / CHECKSUMS).read_text().splitlines())
        sums = {name: digest for digest, _, name in lines}
        present = {file.name for file in self.path.iterdir()}
        if missing := sums.keys() - present:
            raise ValueError(f"'{min(missing)}' is missing")
        for name in sorted(present - sums.keys()):  # The text encoder's are opened only later.
            if name.endswith((*GRAPH_FILES, TOKENIZER)) and not name.startswith("."):
                raise ValueError(f"{CHECKSUMS} does not list {name}")
        with ThreadPoolExecutor(threads) as pool:
            digests = pool.map(sha256_of, [self.path / name for name in sums])
            for name, digest in zip(sums, digests, strict=True):
                if digest != sums[name]:
                    raise ValueError(f"{name} does not match its checksum")
        return set(sums)
