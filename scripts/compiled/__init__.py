"""Compiles and inspects the Triton kernels on a machine with no card."""
