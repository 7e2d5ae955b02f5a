"""ONNX Runtime's sessions: the one place that imports it."""

import contextlib
import io
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from coseg.errors import CosegError
from coseg.files import Array

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider", "mps": "CoreMLExecutionProvider"}
PROVIDER_OPTIONS = {
    # Input sizes vary: timing every convolution for each size, or doubling the arena, would waste time and memory.
    "cuda": {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"},
    "mps": {"ModelFormat": "MLProgram"},
}
FATAL = 4  # the level from which ONNX Runtime prints; it raises its errors too


class DeviceError(CosegError):
    """An accelerator cannot run a network."""


@cache
def onnx_runtime() -> Any:
    """The module, with its telemetry and its printing off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when it is imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(FATAL)
    # One arena for all sessions, which run in turn, takes half the memory of one for each.
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, onnxruntime.OrtMemType.DEFAULT)
    onnxruntime.create_and_register_allocator(memory, None)
    if PROVIDERS["cuda"] in onnxruntime.get_available_providers():
        with contextlib.redirect_stdout(io.StringIO()):
            onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed
    return onnxruntime


class Session:
    """An open graph, called with its inputs in the order of their declaration."""

    def __init__(self, graph: Path | bytes, device: str = "cpu", threads: int = 1) -> None:
        self.device = device
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = FATAL
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.enable_mem_pattern = False  # which would reserve a block for each size of input
        providers = [(PROVIDERS[device], PROVIDER_OPTIONS.get(device, {}))]
        errors = runtime.capi.onnxruntime_pybind11_state
        try:
            self.session = runtime.InferenceSession(graph, options, providers=providers, enable_fallback=False)
        except Exception as error:  # ONNX Runtime's errors share no base class
            if device != "cpu" and not isinstance(error, errors.InvalidProtobuf):
                raise self._fault(error) from error
            if isinstance(graph, bytes):
                raise
            raise CosegError(f"{graph} cannot be loaded; delete it and it will be built again") from error
        if PROVIDERS[device] not in self.session.get_providers():  # it turns to the CPU without an error
            raise self._fault("its libraries cannot be loaded", "check that they and the GPU's driver are installed")
        self.names = [argument.name for argument in self.session.get_inputs()]

    def __call__(self, *inputs: Array) -> Sequence[Array]:
        feed = dict(zip(self.names, map(np.ascontiguousarray, inputs), strict=True))
        try:
            outputs: list[Array] = self.session.run(None, feed)
        except Exception as error:
            if self.device == "cpu":
                raise
            raise self._fault(error) from error
        return outputs

    def _fault(self, reason: object, remedy: str = "check the GPU's driver and free memory") -> DeviceError:
        said = " ".join(str(reason).split())
        return DeviceError(f"{PROVIDERS[self.device]} failed ({said}); {remedy}")
