"""Compiles and launches the CUDA C++ kernels, through libraries that come with torch's CUDA builds."""

from __future__ import annotations

import ctypes
import hashlib
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from triton.runtime.cache import get_cache_manager

from engine.errors import DeviceError
from engine.ops.kernels.common import capability, is_hopper

_FOLDER = Path(__file__).parent
_C_TYPES = {int: ctypes.c_int, float: ctypes.c_float}


def suits(weight: Tensor) -> bool:
    """The kernels are written for bf16, and for instructions that only capability 9.0 has."""
    return weight.dtype == torch.bfloat16 and is_hopper(weight.device) and capability(weight.device) == (9, 0)


def compile_kernel(name: str, constants: dict[str, int]) -> bytes:
    """Needs no card. The result is kept in Triton's cache."""
    from cuda.bindings import nvrtc

    source, header = ((_FOLDER / file).read_bytes() for file in (f"{name}.cu", "common.cuh"))
    flags = [
        b"-arch=sm_90a",
        b"-std=c++17",
        b"-default-device",
        *(f"-D{key}={value}".encode() for key, value in constants.items()),
    ]
    inputs = repr((source, header, flags, nvrtc.nvrtcVersion()))
    cache = get_cache_manager(hashlib.sha256(inputs.encode()).hexdigest())
    if kept := cache.get_file(f"{name}.cubin"):
        return Path(kept).read_bytes()
    program = _checked(nvrtc.nvrtcCreateProgram(source, f"{name}.cu".encode(), 1, [header], [b"common.cuh"]))
    if nvrtc.nvrtcCompileProgram(program, len(flags), flags)[0].value:
        log = b" " * _checked(nvrtc.nvrtcGetProgramLogSize(program))
        nvrtc.nvrtcGetProgramLog(program, log)
        raise DeviceError(f"{name}.cu did not compile: {log.decode()}")
    binary = b" " * _checked(nvrtc.nvrtcGetCUBINSize(program))
    _checked(nvrtc.nvrtcGetCUBIN(program, binary))
    _checked(nvrtc.nvrtcDestroyProgram(program))
    cache.put(binary, f"{name}.cubin")
    return binary


class Kernel:
    """The function `name` in `name`.cu. With `together`, its blocks start only when all of them can."""

    def __init__(
        self,
        name: str,
        constants: dict[str, int],
        device: torch.device,
        threads: int,
        shared_bytes: int,
        *,
        together: bool = False,
    ) -> None:
        from cuda.bindings import driver

        self._driver, self._threads, self._shared_bytes, self._together = (
            driver,
            threads,
            shared_bytes,
            together,
        )
        with torch.cuda.device(device):
            module = _checked(driver.cuModuleLoadData(compile_kernel(name, constants)))
        self._function = _checked(driver.cuModuleGetFunction(module, name.encode()))
        limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        _checked(driver.cuFuncSetAttribute(self._function, limit, shared_bytes))

    def __call__(self, grid: tuple[int, int], *arguments: Tensor | int | float) -> None:
        values = tuple(each.data_ptr() if isinstance(each, Tensor) else each for each in arguments)
        kinds = tuple(_C_TYPES.get(type(each), ctypes.c_void_p) for each in arguments)
        stream = torch.cuda.current_stream().cuda_stream
        launch = self._function, *grid, 1, self._threads, 1, 1, self._shared_bytes, stream, (values, kinds)
        if self._together:
            _checked(self._driver.cuLaunchCooperativeKernel(*launch))
        else:
            _checked(self._driver.cuLaunchKernel(*launch, 0))


def _checked(reply: tuple[Any, ...]) -> Any:
    """Every call gives a status, and then its result if it has one."""
    if reply[0].value:
        raise DeviceError(f"CUDA answered {reply[0].name}.")
    return reply[-1]
