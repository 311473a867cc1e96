"""Makes Triton compile for a card that is not there."""

import importlib
import pkgutil
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend

import engine
from engine.ops.kernels import common


def product_kernels() -> set[str]:
    """The name of every kernel in the engine's `kernels` folders that comes to a `tl.dot`."""
    modules = [
        name for _, name, _ in pkgutil.walk_packages(engine.__path__, "engine.") if ".kernels." in name
    ]
    members = [member for name in modules for member in vars(importlib.import_module(name)).values()]
    bodies = {
        each.__name__: each.src.partition("(")[2] for each in members if isinstance(each, triton.JITFunction)
    }
    calls = {name: set(re.findall(r"([\w.]+)\(", body)) for name, body in bodies.items()}

    def multiplies(name: str) -> bool:
        return name.startswith("tl.dot") or any(map(multiplies, calls.get(name, ())))

    return set(filter(multiplies, calls)).difference(*calls.values())


@contextmanager
def compiling(capability: int, only: set[str] | None = None) -> Iterator[dict[str, Any]]:
    """Within it, launching a kernel on CPU tensors only compiles it. Collects the results by hash.

    With `only`, it compiles just the kernels of those names, and no further than PTX.
    """
    driver = mock.Mock()
    driver.get_current_target.return_value = GPUTarget("cuda", capability, 32)
    # Triton keeps a compiler for each device.
    driver.get_current_device.return_value = driver.get_current_stream.return_value = capability
    compiled: dict[str, Any] = {}
    run = triton.JITFunction.run

    def compile_only(kernel: Any, *arguments: Any, **keywords: Any) -> None:
        if only is None or kernel.__name__ in only:
            binary = run(kernel, *arguments, **keywords | {"warmup": True})
            compiled[binary.hash] = binary

    triton.runtime.driver.set_active(driver)
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(triton.JITFunction, "run", compile_only))
        stack.enter_context(mock.patch.object(common, "capability", lambda _: divmod(capability, 10)))
        if only is not None:
            # Kernels with no machine code must stay out of the cache that real runs use.
            stack.enter_context(triton.knobs.cache.scope())
            triton.knobs.cache.dir = stack.enter_context(tempfile.TemporaryDirectory())
            stack.enter_context(mock.patch.object(CUDABackend, "make_cubin", lambda *_: b""))
        yield compiled


def describe(binary: Any) -> str:
    constants = [value for value in binary.src.constants.values() if value is not None]
    usage = _registers(binary.asm["cubin"]) if binary.asm["cubin"] else ""
    return f"{binary.name:15} {usage}{binary.metadata.shared >> 10:>3} KiB {constants}"


def _registers(cubin: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True
        )
    registers, stack = re.findall(r"REG:(\d+) STACK:(\d+)", usage)[0]
    return f"{registers:>3} registers {stack:>4} B stack "
