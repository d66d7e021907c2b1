"""The tree ensembles of ai.onnx.ml."""

from collections import defaultdict

import numpy as np
import pytest
from onnx import numpy_helper
from single_nodes import ML, Node

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
# Few enough that features often equal thresholds.
NUMBERS = np.array([-np.inf, -2, -0.5, -0.0, 0, 1e-45, 0.1, 1, 2, np.inf, np.nan], np.float32)
FEATURES = 5


def rows(count, dtype=np.float32):
    return np.random.default_rng(count).choice(NUMBERS, (count, FEATURES)).astype(dtype)


def grow(prefix, targets, modes=MODES, trees=11, votes=1, least_weight=-1.0):
    """Random trees, each leaf of which votes for that many of `targets`."""
    random = np.random.default_rng(0)
    lists = defaultdict(list)

    def add(group, **values):
        for name, value in values.items():
            lists[f"{group}_{name}"].append(value)

    for tree in range(trees):
        depths = [0]
        for index, depth in enumerate(depths):
            is_leaf = depth == 7 or random.random() < 0.05 + 0.07 * depth
            add(
                "nodes",
                treeids=tree,
                nodeids=index,
                modes="LEAF" if is_leaf else str(random.choice(modes)),
                featureids=int(random.integers(FEATURES)),
                values=float(random.choice(NUMBERS)),
                missing_value_tracks_true=int(random.integers(2)),
                truenodeids=0 if is_leaf else len(depths),
                falsenodeids=0 if is_leaf else len(depths) + 1,
            )
            if not is_leaf:
                depths += [depth + 1] * 2
                continue
            for target in random.choice(targets, votes, replace=False).tolist():
                weight = random.uniform(least_weight, 1) / trees
                add(prefix, treeids=tree, nodeids=index, ids=target, weights=weight)
    return dict(lists)


def regressor(x, **settings):
    return Node("TreeEnsembleRegressor", x, domain=ML, **settings)


def classifier(x, **settings):
    return Node("TreeEnsembleClassifier", x, domain=ML, results=2, **settings)


def stump(**changes):
    return {
        "n_targets": 1,
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_featureids": [0, 0, 0],
        "nodes_values": [0.0, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "target_treeids": [0, 0],
        "target_nodeids": [1, 2],
        "target_ids": [0, 0],
        "target_weights": [1.0, 2.0],
    } | changes


@pytest.mark.parametrize("modes", [[mode] for mode in MODES] + [MODES])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_test_on_every_kind_of_number(modes, dtype):
    regressor(rows(203, dtype), n_targets=1, **grow("target", [0], modes)).matches_onnxruntime()


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize("votes", [1, 3])
def test_aggregates(aggregate, votes):
    trees = grow("target", [0, 1, 2, 4], votes=votes)
    settings = {"n_targets": 5, "aggregate_function": aggregate, **trees}
    plain = regressor(rows(21), **settings)
    plain.matches_onnxruntime()
    base = np.arange(5, dtype=np.float32)
    raised = regressor(rows(21), base_values=base.tolist(), **settings)
    raised.gives(plain.run()[0] + base, tolerance=1e-6)


def test_a_row_depends_neither_on_its_batch_nor_on_threads():
    trees = grow("target", [0, 1], trees=30) | {"n_targets": 2}
    x = rows(5003)
    (whole,) = regressor(x, **trees).run(threads=1)
    np.testing.assert_array_equal(regressor(x, **trees).run(threads=3)[0], whole)
    for count in [0, 1, 7, 8, 9]:
        regressor(x[:count], **trees).gives(whole[:count])


@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"])
def test_many_classes(transform):
    trees = grow("class", [0, 1, 2, 3], trees=4, least_weight=0.1)
    classifier(
        rows(50), classlabels_strings=list("abcd"), post_transform=transform, **trees
    ).matches_onnxruntime(1e-4 if transform == "PROBIT" else 1e-5)


@pytest.mark.parametrize(
    ("least_weight", "transform"), [(0, "NONE"), (-1, "NONE"), (-1, "LOGISTIC")]
)
@pytest.mark.parametrize("base", [None, [0.05]])
def test_two_classes_with_one_score(least_weight, transform, base):
    trees = grow("class", [0], MODES[:5], least_weight=least_weight)
    settings = {"classlabels_int64s": [4, 9], "post_transform": transform, "base_values": base}
    model = classifier(rows(50), **settings, **trees)
    if least_weight < 0:
        model.matches_onnxruntime()
    else:  # ONNX Runtime 1.26 takes a forest's probability for a margin
        model.matches_the_standard(1e-6)


def test_two_classes_with_a_score_each():
    trees = grow("class", [0, 1], MODES[:5], votes=2, least_weight=0)
    classifier(rows(50), classlabels_int64s=[4, 9], **trees).matches_the_standard(1e-6)


def test_thresholds_keep_double_precision():
    thresholds = numpy_helper.from_array(np.array([0.1, 0, 0]))
    settings = stump(nodes_values=None, nodes_values_as_tensor=thresholds)
    x = np.array([[0.1], [np.nextafter(0.1, 1)]])
    regressor(x, **settings).gives(np.array([[1], [2]], np.float32))
    regressor(x[:1].astype(np.float32), **settings).gives(np.array([[2]], np.float32))


def chain(length, modes, true_is_leaf, **settings):
    """Branches whose false side leads to the next, and from the last to leaf 0."""
    return {
        "domain": ML,
        "version": 5,
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_modes": numpy_helper.from_array(np.full(length, modes, np.uint8)),
        "nodes_featureids": [i % FEATURES for i in range(length)],
        "nodes_splits": numpy_helper.from_array(np.zeros(length, np.float32)),
        "nodes_truenodeids": list(range(1, length + 1)),
        "nodes_trueleafs": [true_is_leaf] * (length - 1) + [1],
        "nodes_falsenodeids": [*range(1, length), 0],
        "nodes_falseleafs": [0] * (length - 1) + [1],
        "leaf_targetids": [0] * (length + 1),
        "leaf_weights": numpy_helper.from_array(np.arange(length + 1, dtype=np.float32)),
    } | settings


@pytest.mark.parametrize("tracks_nan", [0, 1])
def test_sets(tracks_nan):
    sets = [[2, -2, 0], [1e-45, 0, 1, 1], [], [0.1, np.inf, -0.5]]
    members = numpy_helper.from_array(np.float32([x for one in sets for x in [*one, np.nan]]))
    nan_rule = [tracks_nan] * 4
    settings = chain(4, 6, 1, membership_values=members, nodes_missing_value_tracks_true=nan_rule)
    x = rows(300)
    found = [
        np.isin(x[:, i], np.float32(one)) | np.isnan(x[:, i]) * tracks_nan
        for i, one in enumerate(sets)
    ]
    leaves = np.select(np.array(found, bool), [1, 2, 3, 4])
    Node("TreeEnsemble", x, **settings).gives(np.float32(leaves)[:, None])


def test_a_very_deep_tree_whose_nodes_are_shared():
    x = np.array([[-1] * FEATURES, [1] * FEATURES], np.float32)
    Node("TreeEnsemble", x, **chain(50_000, 0, 0)).gives(np.array([[50_000], [0]], np.float32))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "cycle"),
        ({"nodes_modes": ["BRANCH_LEQ", "LEAF", "BRANCH_LT"]}, "cycle"),
        ({"nodes_falsenodeids": [3, 0, 0]}, "has no node 3"),
        ({"nodes_nodeids": [0, 1, 1]}, "node 1 twice"),
        ({"target_nodeids": [1, 5]}, "has no node 5"),
        ({"target_ids": [0, 1]}, "target 1 of 1"),
        ({"nodes_featureids": [-1, 0, 0]}, "feature -1"),
        ({"nodes_featureids": [0]}, "1 entries, not 3"),
        ({"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}, "not a mode"),
        ({"base_values": [1.0, 2.0]}, "base value"),
    ],
)
def test_broken_trees_are_refused(changes, words):
    regressor(rows(1), **stump(**changes)).is_refused("invalid_model", words)


def test_broken_indexed_trees_are_refused():
    for changes, words in [
        ({"nodes_falsenodeids": [1, 0, 0]}, "cycle"),
        ({"nodes_falsenodeids": [1, 3, 0]}, "not there"),
        ({"nodes_truenodeids": [1, 2, 4]}, "not there"),
        ({"tree_roots": [-1]}, "not there"),
    ]:
        Node("TreeEnsemble", rows(1), **chain(3, 0, 1, **changes)).is_refused(
            "invalid_model", words
        )


def test_too_few_features_are_refused():
    regressor(rows(1), **stump(nodes_featureids=[5, 0, 0])).is_refused("bad_input", "6 features")
