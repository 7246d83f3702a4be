"""One graph of a bundle in ONNX Runtime, checked against the outputs that torch gave."""

from typing import Any

import numpy as np
import onnxruntime

from ovood_ros.bundle.folder import GRAPH_FILES, INT8, Arrays, Bundle
from ovood_ros.bundle.providers import Target
from ovood_ros.errors import ModelError

MAX_ERROR = {"float32": 0.01, "float16": 0.05, "int8": 0.1}
"""An output's mean error, as a share of its mean magnitude. GPUs multiply float32 in TF32."""
RANKED_OUTPUT = "table"
"""Its rows are ranked by score, and providers order equal scores differently."""


class Graph:
    def __init__(self, bundle: Bundle, name: str, target: Target, threads: int) -> None:
        self._name, self._target = name, target
        stem = name + INT8 if target.precision == "int8" else name
        path, _ = (bundle.file(stem + suffix) for suffix in GRAPH_FILES)
        providers = target.providers(bundle.revision)
        try:
            self._session = onnxruntime.InferenceSession(
                path, _options(threads), providers, enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise ModelError(self._failure(error)) from None
        # A provider whose libraries are absent is dropped with no more than a line in the log.
        if dropped := [own for own, _ in providers if own not in self._session.get_providers()]:
            raise ModelError(
                f"ONNX Runtime cannot start its {dropped[0]} on {target.device}; its log names the "
                "library or driver that is missing"
            )
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._check(bundle.arrays(f"{name}/inputs"), bundle.arrays(f"{name}/outputs"))

    def __call__(self, **inputs: Any) -> dict[str, Any]:
        """Raises RuntimeError, as torch does when a frame cannot be computed."""
        try:
            return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))
        except Exception as error:
            raise RuntimeError(self._failure(error)) from None

    def _failure(self, error: Exception) -> str:
        reason = " ".join(str(error).split())
        return f"the bundle's {self._name} graph fails on {self._target.device}: {reason:.300}"

    def _check(self, inputs: Arrays, reference: Arrays) -> None:
        try:
            outputs = self(**inputs)
        except RuntimeError as error:
            raise ModelError(str(error)) from None
        target = self._target
        for name, output in outputs.items():
            share = _error_share(output, reference[name], ranked=name == RANKED_OUTPUT)
            if not share <= MAX_ERROR[target.precision]:
                raise ModelError(
                    f"the bundle's {self._name} graph fails its check on {target.device} in "
                    f"{target.precision}: its output '{name}' is off by {share:.1%}"
                )


def _error_share(output: Any, reference: Any, ranked: bool) -> float:
    pair = np.array([output, reference], np.float32)
    output, reference = np.sort(pair, axis=-2) if ranked else pair
    return float(np.abs(output - reference).mean() / max(np.abs(reference).mean(), 1e-3))


def _options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # Errors only.
    options.enable_cpu_mem_arena = False  # Each graph would keep its own peak of memory.
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options
