"""Small PyTorch programs, and their archives with PyTorch's results inside.

Run as a script, it writes those in `pytorch_archives/`, which tests read without PyTorch.
"""

import enum
import io
import json
import warnings
import zipfile
from pathlib import Path
from typing import NamedTuple, Optional

import numpy as np
import torch
from torch import Tensor, nn
from torch.ao import quantization
from torch.ao.quantization import DeQuantStub, QuantStub
from torch.nn import functional
from torch.nn.utils import rnn
from torch.utils import _pytree as pytree

# TorchScript reads the annotations, and knows no `X | None`.
# ruff: noqa: UP045


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2)
        )
        self.layers[1].running_var.uniform_(0.5, 2)
        self.head = nn.Linear(4, 3)
        self.register_buffer("columns", torch.randn(5, 6).t()[1:4, 2])

    def forward(self, x):
        y = functional.interpolate(self.layers(x), scale_factor=1.5, mode="bilinear")
        y = functional.adaptive_avg_pool2d(y, 1).flatten(1)
        return {"scores": self.head(y).softmax(-1) * self.columns, "best": y.argmax(1)}


class Attentive(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(7, 4)
        self.norm = nn.LayerNorm(4)
        self.head = nn.Linear(4, 7, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens):
        x = self.norm(self.embedding(tokens))
        heads = x.view(x.size(0), x.size(1), 2, 2).transpose(1, 2)
        y = functional.scaled_dot_product_attention(heads, heads, heads, tokens[:, None, None] > 1)
        return self.head(functional.gelu(y.transpose(1, 2).reshape(x.shape)))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 2, bidirectional=True)
        self.gru = nn.GRU(4, 2, bias=False)

    def forward(self, x, lengths):
        packed, (_, cell) = self.lstm(rnn.pack_padded_sequence(x, lengths, enforce_sorted=False))
        return self.gru(rnn.pad_packed_sequence(packed)[0])[0], cell


class WritesThroughViews(nn.Module):
    def forward(self, x):
        y = x * 2
        row, whole = y[1], y.view(-1)
        before = row.clone()
        y[:, 1:3] = 7.0
        y.t()[0].mul_(3)
        y[:, ::2] += 1
        left, right = y.chunk(2, 1)
        left.neg_()
        y.diagonal().zero_()
        y[y > 6] = -1.0
        integers = y.long()
        integers += 1
        y.float().sub_(0.5)
        copy = (x + 1).t().contiguous()
        copy.unsqueeze_(0).relu_()
        return y, row + 0, whole + 0, before, right + 0, integers, copy


class Branches(nn.Module):
    def forward(self, x, mask: Optional[Tensor] = None, scale: float = 2.0):
        y = x + 0
        pieces = [y[0]]
        if y.sum() > 0:
            y[0] = scale
            pieces.append(y[1] * 2)
            mode = "positive"
        elif y.size(0) > 2:
            return y.t(), y.size(0)
        else:
            mode = "short"
        if mask is not None:
            y = y.masked_fill(mask, 0.0)
        assert y.size(1) == 3, "rows must have three entries"
        return torch.stack(pieces) + (y[0] if mode == "short" else y[1]), len(pieces)


class Loops(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(3, 2)

    def forward(self, x):
        state: Optional[tuple[Tensor, Tensor]] = None
        steps: list[Tensor] = []
        table = torch.zeros(x.size(0), 2)
        for i in range(x.size(0)):
            if i % 3 == 2:
                continue
            state = self.cell(x[i : i + 1], state)
            steps.append(state[0])
            for j in range(2):
                table[i, j] = state[1][0, j] * (i + j)
        total, rounds = x.abs().sum(), 0
        while total > 1:
            total = total / 2
            rounds += 1
            if rounds == 6:
                break
        count = torch.zeros(())
        for k in range(300, 0, -1):
            count += k
        return torch.cat(steps), table, total, rounds, count


class Mode(enum.Enum):
    SUM = 1
    MEAN = 2


class Pair(NamedTuple):
    low: Tensor
    high: Tensor


@torch.jit.script
class Scaler:
    def __init__(self, factor: float):
        self.factor = factor

    def apply(self, x):
        self.factor *= 2
        return x * self.factor


class Containers(nn.Module):
    def __init__(self):
        super().__init__()
        self.mode = Mode.MEAN
        self.factors = {"a": 1.5, "b": -2.0}
        self.layers = nn.ModuleDict({"x": nn.Tanh(), "y": nn.PReLU()})

    def forward(self, pair: tuple[Tensor, Tensor]):
        x, y = pair
        named = {key: x * factor for key, factor in self.factors.items()}
        for name, layer in self.layers.items():
            named[name] = layer(y)
        del named["a"]
        sizes = list(x.shape[:-1])
        sizes += [-1, 1]
        sizes.insert(0, 1)
        scaler = Scaler(0.5)
        stacked = scaler.apply(scaler.apply(torch.stack(list(named.values()))))
        merged = stacked.mean(0) if self.mode == Mode.MEAN else stacked.sum(0)
        counts: list[int] = (x[0] > 0).long().tolist()
        return Pair(merged.reshape(sizes), torch.tensor([sum(counts), max(x.shape), 7 // -2]))


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.ones(3))

    def forward(self, x):
        self.total += x
        return self.total * 2


class HigherOrder(nn.Module):
    def forward(self, x):
        with torch.no_grad():
            y = torch.cond(x.sum() > 0, lambda a: a.cos(), lambda a: a - 3, (x,))
        _, y = torch.while_loop(
            lambda i, _: i < 3, lambda i, a: (i + 1, a * 2), (torch.tensor(0), y)
        )
        return y, x[x > 0]


class Spectral(nn.Module):
    def forward(self, x):
        spectrum = torch.stft(x, 8, 2, window=torch.hann_window(8), return_complex=True)
        turned = spectrum.transpose(1, 2) * torch.polar(torch.ones(5), torch.arange(5.0))
        signal = torch.istft(spectrum * 2, 8, 2, window=torch.hann_window(8))
        return spectrum[..., :-1].abs() ** 2, torch.fft.irfft(turned, norm="ortho"), signal


class Bounded(nn.Module):
    def forward(self, x, y):
        return x.view(-1, 2).sum(1) + y


class Guarded(nn.Module):
    """Its export holds only the branches that the example takes."""

    def forward(self, parts, count):
        x = parts["Odd-key"]
        return x + count if count % 2 == 0 and count > 5 and x.size(0) % 2 == 0 else x - count


class Quantized(nn.Module):
    def __init__(self):
        super().__init__()
        layers = [QuantStub(), nn.Conv2d(2, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16, 3)]
        self.layers = nn.Sequential(*layers, DeQuantStub()).eval()
        self.layers.qconfig = quantization.get_default_qconfig("fbgemm")
        quantization.fuse_modules(self.layers, ["1", "2"], inplace=True)
        quantization.prepare(self.layers, inplace=True)(torch.randn(32, 2, 4, 4))
        quantization.convert(self.layers, inplace=True)
        self.dynamic = quantization.quantize_dynamic(nn.Sequential(nn.Linear(3, 2)))

    def forward(self, x):
        return self.dynamic(self.layers(x))


class Zips(nn.Module):
    """It keeps a list in an attribute, which is no state since it is assigned first."""

    found: list[Tensor]

    def __init__(self):
        super().__init__()
        self.found = []

    def forward(self, x):
        self.found = []
        for row, (start, stop) in zip(x, [(0, 1), (1, 3)]):  # noqa: B905
            self.found.append(row[start:stop])
        return torch.cat(self.found)


def random(*shapes):
    return [(torch.randn(shape),) for shape in shapes]


def tokens():
    return [(torch.randint(2, 7, (2, 5)),), (torch.tensor([[0, 3, 4], [1, 0, 1], [5, 6, 1]]),)]


def branches():
    x = torch.rand(3, 3)
    return [(x,), (-x,), (-x[:2],), (x, x > 0.5), (x, None, -1.0)]


def images():
    return random((2, 2, 4, 4), (3, 2, 6, 8))


def sequences():
    return [(torch.randn(4, 3, 3), torch.tensor(lengths)) for lengths in ([2, 4, 1], [3, 3, 2])]


# For each module, its sets of inputs and the ways in which it is saved.
PROGRAMS = {
    Convolutional: (images, "traced scripted exported core"),
    Attentive: (tokens, "traced scripted exported core"),
    Recurrent: (sequences, "traced scripted"),
    WritesThroughViews: (lambda: random((3, 4), (3, 4)), "traced scripted exported core"),
    Branches: (branches, "scripted"),
    Loops: (lambda: random((4, 3), (1, 3), (70, 3)), "scripted"),
    Containers: (lambda: [((torch.randn(2, 3), torch.randn(2, 3)),)], "scripted"),
    Counter: (lambda: random(3, 3, 3), "scripted exported core"),
    HigherOrder: (lambda: [(torch.rand(4) - 0.1,), (0.1 - torch.rand(4),)], "exported"),
    Spectral: (lambda: random((1, 16), (1, 16)), "traced exported"),
    Quantized: (lambda: random((2, 2, 4, 4), (1, 2, 4, 4)), "traced scripted"),
    Zips: (lambda: random((2, 3), (4, 3)), "scripted"),
    Bounded: (lambda: [(torch.randn(2 * n), torch.randn(n)) for n in (4, 5)], "exported"),
    Guarded: (lambda: [({"Odd-key": torch.randn(n)}, 2 * n) for n in (4, 6)], "exported"),
}


def dynamic_shapes(module, feeds):
    if isinstance(module, Bounded):
        count = torch.export.Dim("count", min=3, max=6)
        return {0: 2 * count}, {0: count}
    if isinstance(module, Guarded):
        return {"Odd-key": {0: torch.export.Dim.AUTO}}, torch.export.Dim.AUTO
    return tuple(
        {i: torch.export.Dim.AUTO for i in range(x.dim()) if x.size(i) != other.size(i)}
        for x, other in zip(feeds[0], feeds[-1], strict=True)
    )


def saved(module, feeds, manner):
    buffer = io.BytesIO()
    if manner == "traced":
        torch.jit.save(torch.jit.trace(module, feeds[0], strict=False), buffer)
    elif manner == "scripted":
        torch.jit.save(torch.jit.script(module), buffer)
    else:
        program = torch.export.export(
            module, feeds[0], dynamic_shapes=dynamic_shapes(module, feeds)
        )
        torch.export.save(program.run_decompositions() if manner == "core" else program, buffer)
    return buffer


def without_traces(entry):
    return {key: {} if key == "metadata" else value for key, value in entry.items()}


def archive(kind, manner):
    """Without what names the source files, and with the inputs and results as one more entry."""
    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        module, feeds = kind().eval(), PROGRAMS[kind][0]()
        original = zipfile.ZipFile(saved(module, feeds, manner))

    def listed(tree):
        leaves = pytree.tree_leaves(tree, is_leaf=lambda x: x is None)
        arrays = [x.detach().numpy() if torch.is_tensor(x) else np.array(x) for x in leaves]
        return [(a.dtype.name, a.shape, a.tolist()) if a.dtype != object else None for a in arrays]

    cases = [(listed(feed), listed(module(*feed))) for feed in feeds]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as result:
        entries = {name: original.read(name) for name in original.namelist()}
        entries["archive/extra/cases.json"] = json.dumps(cases)
        for name, content in entries.items():
            if name.endswith("/model.json"):
                content = json.dumps(json.loads(content, object_hook=without_traces))  # noqa: PLW2901
            if not name.endswith((".debug_pkl", "serialization_id", "sample_inputs/model.pt")):
                result.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


ARCHIVES = {
    f"{kind.__name__}_{manner}.{'pt' if manner in {'traced', 'scripted'} else 'pt2'}": (
        kind,
        manner,
    )
    for kind, (_, manners) in PROGRAMS.items()
    for manner in manners.split()
}

if __name__ == "__main__":
    folder = Path(__file__).with_name("pytorch_archives")
    folder.mkdir(exist_ok=True)
    for name, recipe in ARCHIVES.items():
        (folder / name).write_bytes(archive(*recipe))
    layer = nn.Linear(1, 1)
    torch.save(layer.state_dict(), folder / "state_dict.pth")
    torch.save(
        layer.state_dict(), folder / "old_state_dict.pth", _use_new_zipfile_serialization=False
    )
    torch.save(layer, folder / "module.pth")
