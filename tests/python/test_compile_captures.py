"""A compiled function follows the tensors that it uses from outside."""

import pytest

import tercel

USES = {
    "operand": lambda w: w + 0,
    "transpose": lambda w: w.T,
    "function": tercel.abs,
    "index": lambda w: w[:],
    "rows": lambda w: tercel.stack(list(w)),
    "result": lambda w: w,
    "negation": lambda w: 0 - (-w),
}


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_it_is_traced_again_only_when_one_changes(use, nested):
    held = {"w": tercel.ones((1, 1))}
    traces = []
    inner = tercel.compile(lambda: traces.append(1) or use(held["w"]))
    function = tercel.compile(lambda: inner() * tercel.ones(())) if nested else inner
    inner()
    assert [function().item() for _ in range(3)] == [1, 1, 1]
    held["w"] *= 2
    assert function().item() == 2
    held["w"][0, 0] = 5
    assert function().item() == 5
    count = len(traces)
    assert function().item() == 5
    assert len(traces) == count
