"""Random programs of branches, loops and shapes that depend on values, against ONNX Runtime.

One session runs many inputs, so a plan that is reused where it does not hold shows.
TERCEL_RANDOM_PROGRAMS sets how many programs there are.
"""

import itertools
import os
import random

import numpy as np
from test_onnx_control import agree

LIST = "int64[?]"


class Writer:
    """Every value is a list of integers, of any length."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.lines = []

    def name(self):
        return f"v{next(self.numbers)}"

    def emit(self, operator, *operands):
        result = self.name()
        self.lines.append(f"{result} = {operator}({', '.join(operands)})")
        return result

    def constant(self, *values):
        return self.emit(f"Constant<value_ints = {list(values)}>")

    def digit(self, values, base):
        """A list of one number under `base`, which follows from a value's elements or length."""
        x = self.random.choice(values)
        source = self.emit(self.random.choice(["Shape", "ReduceSum"]), x)
        return self.emit("Mod", source, self.constant(base))

    def graph(self, values, depth, outputs):
        """The text of some steps, and the names of `outputs` of their values."""
        outer, self.lines = self.lines, []
        values = list(values)
        for _ in range(self.random.randint(1, 5)):
            values.append(self.step(values, depth))
        chosen = [values[-1], *self.random.choices(values, k=outputs - 1)]
        results = [self.emit("Identity", x) for x in chosen]
        text, self.lines = "\n".join(self.lines), outer
        return text, results

    def step(self, values, depth):
        x, y = self.random.choices(values, k=2)
        match self.random.randrange(9 if depth > 0 else 6):
            case 0:
                return self.emit("Add", x, self.digit(values, 7))
            case 1:
                joined = self.emit("Concat<axis = 0>", x, y)
                return self.emit("Slice", joined, self.constant(-40), self.constant(99))
            case 2:
                return self.emit("Slice", x, self.digit(values, 3), self.constant(99))
            case 3:
                odd = self.emit("Cast<to = 9>", self.emit("Mod", x, self.constant(2)))
                return self.emit("Compress<axis = 0>", x, odd)
            case 4:
                return self.constant(*range(self.random.randint(1, 30)))
            case 5:
                pair = self.emit("SequenceConstruct", x, y)
                return self.emit("SequenceAt", pair, self.emit("Squeeze", self.digit(values, 2)))
            case 6 | 7:
                return self.branch(values, depth - 1)
            case _:
                return self.loop(values, depth - 1, x, y)

    def branch(self, values, depth):
        branches = []
        for role in ("then_branch", "else_branch"):
            text, (result,) = self.graph(values, depth, 1)
            branches.append(f"{role} = g () => ({LIST} {result}) {{ {text} }}")
        condition = self.emit("Cast<to = 9>", self.digit(values, 2))
        return self.emit(f"If<{', '.join(branches)}>", condition)

    def loop(self, values, depth, *carried):
        counter, row, go, going, a, b, first, second = (self.name() for _ in range(8))
        text, (next_a, next_b) = self.graph([*values, row, a, b], depth, 2)
        body = f"""g (int64 {counter}, bool {go}, {LIST} {a}, {LIST} {b}) =>
            (bool {going}, {LIST} {next_a}, {LIST} {next_b}) {{
          {row} = Reshape({counter}, {self.constant(1)})
          {going} = Identity({go})
          {text} }}"""
        count = self.emit("Squeeze", self.digit(values, 4))
        self.lines.append(
            f'{first}, {second} = Loop({count}, "", {", ".join(carried)}) <body = {body}>'
        )
        return self.random.choice([first, second])


def test_random_programs_agree():
    for seed in range(int(os.environ.get("TERCEL_RANDOM_PROGRAMS", "60"))):
        text, results = Writer(seed).graph(["x", "y"], 3, 2)
        outputs = ", ".join(f"{LIST} {result}" for result in results)
        draw = np.random.default_rng(seed)
        feeds = [
            {name: draw.integers(0, 9, draw.choice([0, 1, 1, 3, 3, 30])) for name in "xy"}
            for _ in range(8)
        ]
        agree(f"g ({LIST} x, {LIST} y) => ({outputs}) {{ {text} }}", *feeds)
