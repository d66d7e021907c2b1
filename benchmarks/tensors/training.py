"""The workloads of training_workloads.cpp, which draws the same numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tercel
from benchmarks.tensors.workload import Compiler, Step, Workload

WORDS = 256
POSITIONS = 64
WIDTH = 128
HEADS = 4


def classes(shape: tuple[int, ...], count: int) -> tercel.Tensor:
    return tercel.astype(tercel.uniform(shape, 0, count), tercel.int64)


def cnn(xp: Any) -> Any:
    nn = xp.nn
    if xp is tercel:
        relu, pool, flatten = nn.relu, nn.Function(nn.max_pool2d, 2), nn.flatten
    else:
        relu, pool, flatten = nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    return nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), relu, pool),
        *(nn.Conv2d(32, 64, 3, padding=1), relu, pool),
        *(flatten, nn.Linear(64 * 7 * 7, 128), relu, nn.Linear(128, 10)),
    )


def transformer(xp: Any) -> Any:
    nn = xp.nn
    functions = nn if xp is tercel else nn.functional

    class Attention(nn.Module):  # type: ignore[name-defined]
        """PyTorch's own module is slower than this, since it moves the batch axis about."""

        def __init__(self) -> None:
            super().__init__()
            self.in_proj_weight = nn.Parameter(xp.zeros(3 * WIDTH, WIDTH))
            self.in_proj_bias = nn.Parameter(xp.zeros(3 * WIDTH))
            self.out_proj = nn.Linear(WIDTH, WIDTH)

        def forward(self, x: Any, is_causal: bool) -> Any:
            projected = functions.linear(x, self.in_proj_weight, self.in_proj_bias)
            heads = (
                part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in projected.chunk(3, 2)
            )
            mixed = functions.scaled_dot_product_attention(*heads, is_causal=is_causal)
            return self.out_proj(mixed.transpose(1, 2).flatten(2))

    class Block(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.first_norm = nn.LayerNorm(WIDTH)
            self.attention = nn.MultiHeadAttention(WIDTH, HEADS) if xp is tercel else Attention()
            self.second_norm = nn.LayerNorm(WIDTH)
            self.up = nn.Linear(WIDTH, 4 * WIDTH)
            self.down = nn.Linear(4 * WIDTH, WIDTH)

        def forward(self, x: Any) -> Any:
            x = x + self.attention(self.first_norm(x), is_causal=True)
            return x + self.down(functions.gelu(self.up(self.second_norm(x))))

    class Transformer(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.words = nn.Embedding(WORDS, WIDTH)
            self.positions = nn.Parameter(xp.zeros((POSITIONS, WIDTH)))
            self.layers = nn.Sequential(
                Block(), Block(), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS)
            )

        def forward(self, x: Any) -> Any:
            return xp.reshape(self.layers(self.words(x) + self.positions), (-1, WORDS))

    return Transformer()


@dataclass(frozen=True)
class Training:
    network: Callable[[Any], Any]
    optimizer: Callable[[Any, Any], Any]
    batch: Callable[[], Sequence[tercel.Tensor]]

    def start(self) -> tuple[Any, Sequence[tercel.Tensor]]:
        tercel.seed(0)
        network, batch = self.network(tercel), self.batch()
        tercel.compute(batch)
        return network, batch

    def with_tercel(self, compiler: Compiler) -> Step:
        network, batch = self.start()
        optimizer = self.optimizer(tercel.optim, network.parameters())
        step = compiler(lambda x, y: optimizer.minimize(tercel.nn.cross_entropy(network(x), y)))
        return lambda: [step(*batch)]

    def with_torch(self, compiler: Compiler) -> Step:
        import torch

        original, batch = self.start()
        x, y = (torch.from_dlpack(part) for part in batch)
        network = self.network(torch)
        network.load_state_dict({k: torch.from_dlpack(v) for k, v in original.state_dict().items()})
        optimizer = self.optimizer(torch.optim, network.parameters())
        loss_of = compiler(lambda x, y: torch.nn.functional.cross_entropy(network(x), y))

        def step() -> Sequence[Any]:
            optimizer.zero_grad()
            loss = loss_of(x, y)
            loss.backward()
            optimizer.step()
            return [loss.detach()]

        return step

    def workload(self, name: str, description: str) -> Workload:
        return Workload(name, description, self.with_tercel, self.with_torch, checked_rounds=3)


WORKLOADS = [
    Training(
        cnn,
        lambda optim, parameters: optim.SGD(parameters, momentum=0.9),
        lambda: (tercel.randn((64, 1, 28, 28)), classes((64,), 10)),
    ).workload("cnn", "an SGD step of a CNN with 2 convolutions and 2 dense layers, 64 digits"),
    Training(
        transformer,
        lambda optim, parameters: optim.AdamW(parameters),
        lambda: (classes((16, POSITIONS), WORDS), classes((16 * POSITIONS,), WORDS)),
    ).workload("transformer", "an AdamW step of 2 transformer blocks, 128 wide, 16 x 64 tokens"),
]
