"""Each operator of OpenVINO IR, against OpenVINO."""

import pytest
from openvino_cases import CASES
from openvino_models import Graph, assert_matches, files_of, on_plugin, on_reference


@pytest.mark.parametrize(("kind", "operands", "attributes"), CASES, ids=[c[0] for c in CASES])
def test_a_layer_gives_openvinos_results(kind, operands, attributes):
    graph = Graph()
    outputs = graph.outputs_of(kind, operands, attributes)
    run = on_reference if attributes.get("by_reference") else on_plugin
    assert_matches(files_of(graph.model(*outputs)), graph.feeds, run=run)
