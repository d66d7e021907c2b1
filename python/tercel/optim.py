"""Optimizers that follow PyTorch's step for step.

optimizer = optim.AdamW(network.parameters(), lr=1e-3)
loss = optimizer.minimize(nn.cross_entropy(network(x), labels))
"""

from tercel._optim import SGD, Adam, AdamW, Optimizer, clip_grad_norm

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "clip_grad_norm"]
