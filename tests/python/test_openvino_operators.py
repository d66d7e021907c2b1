"""Each operator of OpenVINO IR, against OpenVINO."""

from functools import cache
from itertools import islice

import pytest
from openvino_cases import CASES
from openvino_models import CORE, Graph, assert_alike, files_of, on_plugin, on_reference

import tercel

BATCH = 25  # OpenVINO takes as long to compile one layer as a dozen


@cache
def plugin_results(batch):
    graph = Graph()
    cases = CASES[batch * BATCH :][:BATCH]
    outputs = [[] if case[2].get("by_reference") else graph.outputs_of(*case) for case in cases]
    model = graph.model(*(y for each in outputs for y in each))
    results = iter(on_plugin(CORE.read_model(*files_of(model)), graph.feeds))
    return [list(islice(results, len(each))) for each in outputs]


@pytest.mark.parametrize("index", range(len(CASES)), ids=[case[0] for case in CASES])
def test_a_layer_gives_openvinos_results(index):
    graph = Graph()
    model = graph.model(*graph.outputs_of(*CASES[index]))
    expected = plugin_results(index // BATCH)[index % BATCH] or on_reference(model, graph.feeds)
    assert_alike(tercel.load(files_of(model)).prepare(threads=1).run(graph.feeds), expected)
