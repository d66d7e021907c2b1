"""What a WebAssembly guest pays for a round of wasi-nn, over a native run."""
