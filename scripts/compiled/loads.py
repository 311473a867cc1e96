"""Reads from a compiled kernel's PTX how it loads the operands of its matrix products."""

import re

# The rest is indices, such as page numbers.
LEAST_SHARE = 0.8
_VECTOR_BYTES, _INDEX_BYTES = 16, 4


def fault(ptx: str, *, has_loop: bool) -> str | None:
    """What is wrong, if anything. In a loop, loads must be 16-byte copies that run ahead of the products."""
    parts = _product_loops(ptx) if has_loop else [ptx]
    if not parts:
        return "no loop of its PTX uses the tensor cores"
    for part in parts:
        copies, loads = _copies(part), _loads(part)
        # Eight FP8 values fill a 16-byte vector once they are widened.
        least = _VECTOR_BYTES // (2 if "f16x2.e4m3x2" in part else 1)
        good = [size for size in (copies if has_loop else copies + loads) if size >= least]
        share = sum(good) / max(1, sum(copies + loads))
        if share < LEAST_SHARE or (has_loop and set(loads) - {_INDEX_BYTES}):
            where, how = ("its main loop", "cp.async") if has_loop else ("it", "vector loads")
            counts = f"{len(loads)} ld.global, {len(copies)} cp.async"
            return f"{where} fetches {share:.0%} of its bytes by 16-byte {how} ({counts})"
    return None


def _product_loops(ptx: str) -> list[str]:
    """A loop runs from a label to the last branch back to it. One around another is left out."""
    loops = re.finditer(r"^(\$L__BB\w+):(?=(.*bra(?:\.uni)?\s+\1;))", ptx, re.MULTILINE | re.DOTALL)
    found = [loop[2] for loop in loops if re.search(r"mma\.sync|wgmma\.mma_async", loop[2])]
    return [loop for loop in found if not any(inner in loop for inner in found if inner is not loop)]


def _copies(ptx: str) -> list[int]:
    """The bytes of each asynchronous copy to shared memory."""
    return [int(size, 0) for size in re.findall(r"cp\.async\.c[ag]\.shared\.global.*\], (\w+)", ptx)]


def _loads(ptx: str) -> list[int]:
    """The bytes of each load to registers."""
    found = re.findall(r"ld\.global\S*?(?:\.v(\d))?\.[bfsu](\d+)\s", ptx)
    return [int(count or 1) * int(bits) // 8 for count, bits in found]
