"""Replays a function of tensors as a CUDA graph, one for each set of input shapes."""

import functools
import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.testing import assert_close

from ovood_ros.detections import Floats
from ovood_ros.runtime.collector import uncollected

logger = logging.getLogger(__name__)

MAX_GRAPHS = 32

Output = TypeVar("Output")
Tensors = Callable[..., Sequence[Tensor]]

_CAPTURE_LOCK = threading.Lock()
"""torch allows one capture at a time in a process."""


class Streams(NamedTuple):
    capture: torch.cuda.Stream
    side: torch.cuda.Stream
    urgent: torch.cuda.Stream
    """A side stream of high priority."""


@functools.cache
def streams_of(device: torch.device) -> Streams:
    """Returns the device's cached streams. torch cycles through 32, so a new one may be in use."""
    return Streams(*(torch.cuda.Stream(device, priority=priority) for priority in (0, 0, -1)))


@contextmanager
def _own_cublas_workspaces() -> Iterator[None]:
    """Make a capture allocate cuBLAS's workspaces in the graph's pool, as torch's inductor does.

    torch keeps a workspace for each stream, and frees it when any graph of that stream is dropped.
    A graph that recorded the address of one from outside its pool would then write to freed memory.
    Clearing again afterwards keeps plain calls and other pools' graphs out of this pool.
    """
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()


class _Capture:
    def __init__(
        self,
        function: Callable[..., Sequence[Tensor]],
        inputs: Sequence[Tensor],
        stream: torch.cuda.Stream,
        pool: Any,
    ) -> None:
        self.inputs = [tensor.clone() for tensor in inputs]
        self.graph = torch.cuda.CUDAGraph()
        caller = torch.cuda.current_stream()
        stream.wait_stream(caller)
        # After a failed capture, `torch.cuda.graph` alone would not return to the caller's stream.
        with torch.cuda.stream(stream):
            function(*self.inputs)  # A first call compiles kernels, which a capture forbids.
            caller.wait_stream(stream)
            with (
                uncollected(),  # Collecting a dropped model's graphs would spoil the capture.
                _own_cublas_workspaces(),
                torch.cuda.graph(self.graph, pool, stream, capture_error_mode="thread_local"),
            ):
                self.outputs = function(*self.inputs)


class Graphed:
    """Runs `function`, which must not wait for the device, as a CUDA graph.

    The outputs are copies, so they stay valid after later calls.
    """

    def __init__(self, function: Callable[..., Sequence[Tensor]], device: torch.device) -> None:
        self._function = function
        self._device = device
        self._captures: OrderedDict[Hashable, _Capture] = OrderedDict()

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        key = tuple((tensor.shape, tensor.dtype) for tensor in inputs)
        with torch.cuda.device(self._device):
            if key not in self._captures:
                self._captures[key] = self._capture(inputs)
                if len(self._captures) > MAX_GRAPHS:
                    self._captures.popitem(last=False)
            self._captures.move_to_end(key)
            capture = self._captures[key]
            for static, tensor in zip(capture.inputs, inputs, strict=True):
                static.copy_(tensor)
            capture.graph.replay()
            return [tensor.clone() for tensor in capture.outputs]

    def _capture(self, inputs: Sequence[Tensor]) -> _Capture:
        # One pool serves all graphs, since outputs are copied before another graph runs. It is
        # taken from a live graph, because torch refuses a pool whose last graph is gone.
        pool = next((capture.graph.pool() for capture in self._captures.values()), None)
        with _CAPTURE_LOCK:
            return _Capture(self._function, inputs, streams_of(self._device).capture, pool)


class CheckedGraph:
    """Uses a graph of `function` if the two agree on each new shape, and otherwise plain calls."""

    def __init__(self, function: Tensors, graph: Tensors) -> None:
        self._function, self._graph = function, graph
        self.chosen = graph
        self._checked: set[Hashable] = set()

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        shapes = tuple(tensor.shape for tensor in inputs)
        if self.chosen != self._function and shapes not in self._checked:
            plain = self._function(*inputs)
            try:
                assert_close(self._graph(*inputs), plain, rtol=1e-3, atol=1e-3, equal_nan=True)
                self._checked.add(shapes)
            except Exception as error:  # Whatever breaks a capture, plain calls work.
                reason = str(error).partition("\n")[0]
                logger.warning("a CUDA graph fails its check (%s); plain calls run", reason)
                self.chosen = self._function
        return self.chosen(*inputs)


def side_by_side(jobs: Sequence[Callable[[], Output]], device: torch.device) -> list[Output]:
    """The outputs of independent jobs. On CUDA, the first runs beside the others.

    Within a graph that costs nothing, and hides kernels that are too small to fill the device.
    """
    if device.type != "cuda" or len(jobs) < 2:
        return [job() for job in jobs]
    main, side = torch.cuda.current_stream(device), streams_of(device).side
    side.wait_stream(main)
    with torch.cuda.stream(side):
        others = [job() for job in jobs[1:]]
    first = jobs[0]()
    main.wait_stream(side)
    return [first, *others]


def download(tensors: Sequence[Tensor]) -> list[Floats]:
    """Copies the tensors to arrays on the host, and waits for the device only once."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    if tensors and tensors[0].is_cuda:
        torch.cuda.current_stream(tensors[0].device).synchronize()
    # Copied again, because results live long and pinned memory is scarce.
    return [copy.numpy().copy() for copy in copies]
