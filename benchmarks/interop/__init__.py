"""Whole jobs, as their users run them, on ONNX Runtime and on `tercel.ort`."""
