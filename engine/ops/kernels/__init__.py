"""Triton kernels with their launchers. `engine.ops.plain` defines what each computes."""
