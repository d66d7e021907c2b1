"""Tensor code through Python and C++, beside PyTorch eager and torch.compile."""
