"""Triton kernels, each the twin of the torch module of the same name one level up."""
