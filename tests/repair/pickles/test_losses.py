"""What a repair says is gone, and whether what is left loads."""

import pickle
import types

import numpy as np
import pytest
from helpers import same, write
from prefixes import repair_of

import fixdata

FEATURES, LABELS = np.random.default_rng(0).random((8, 2)), np.arange(8) % 2


class Strict:
    def __init__(self):
        self.first, self.second, self.third = "one 1", "two 2", "three 3"

    def __setstate__(self, state):
        self.first, self.second, self.third = state["first"], state["second"], state["third"]


@pytest.mark.parametrize("protocol", range(6))
def test_the_key_whose_value_was_cut_is_named(protocol, tmp_path):
    blob = pickle.dumps({"n": [1], "run": {"scaler": np.ones(4), "notes": "n" * 900}}, protocol)
    report = fixdata.salvage(write(tmp_path / "a.pkl", blob[:-400]))
    assert report.lost == ["run/notes"] and "Do not use" not in " ".join(report.advice)


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_a_pipeline_without_its_classifier_is_unfit(protocol, tmp_path):
    from sklearn import linear_model, pipeline, preprocessing

    steps = [("scale", preprocessing.StandardScaler()), ("clf", linear_model.LogisticRegression())]
    blob = pickle.dumps(pipeline.Pipeline(steps).fit(FEATURES, LABELS), protocol)
    report = fixdata.salvage(write(tmp_path / "a.pkl", blob[: blob.index(b"coef_")]))
    assert report.lost == ["steps/clf"]
    assert report.advice[0].startswith("Do not use") and '"steps/clf"' in report.advice[0]


def test_a_graph_without_its_edges_is_unfit():
    nodes = {number: {"name": f"node {number}"} for number in range(20)}
    blob = pickle.dumps(types.SimpleNamespace(_node=nodes, _adj={0: {1: {}}}), 2)
    blob = blob.replace(b"types\nSimpleNamespace", b"networkx.classes.graph\nGraph")
    blob = blob.replace(b")R", b")\x81", 1)
    _, repaired = repair_of(blob[: blob.index(b"node 12")], load=bytes)
    assert repaired.lost == ["_node/12", "_adj"] and "its edges" in repaired.unfit


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_keep_partial_leaves_out_a_tree_that_would_not_load(protocol):
    from sklearn.tree import DecisionTreeClassifier

    blob = pickle.dumps(DecisionTreeClassifier().fit(FEATURES, LABELS), protocol)
    for cut in range(blob.index(b"node_count"), blob.rindex(b"values"), 29):
        kept, repaired = repair_of(blob[:cut], keep_partial=True)
        assert not hasattr(kept, "tree_") and repaired.lost == ["tree_"] and repaired.unfit


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_keep_partial_adds_no_object_of_an_unknown_class(protocol):
    blob = pickle.dumps([Strict(), Strict(), Strict()], protocol)
    results = [repair_of(blob[:cut], keep_partial=True)[0] for cut in range(len(blob))]
    assert {len(kept) for kept in results if kept} == {1, 2, 3}
    assert all(same(vars(one), vars(Strict())) for kept in results for one in kept or [])
