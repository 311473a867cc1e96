"""Kokoro on the CPU, on ONNX Runtime. See docs/kokoro.md."""
