"""The part of `onnxruntime.transformers` that Optimum needs to run a model."""
