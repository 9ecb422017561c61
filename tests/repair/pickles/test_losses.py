"""What a repair says is gone, and whether what is left loads."""

import pickle
import types

import numpy as np
import pytest
from helpers import write
from prefixes import repair_of

import fixdata

FEATURES, LABELS = np.random.default_rng(0).random((8, 2)), np.arange(8) % 2


class Log:
    def __init__(self, length=0):
        self.name, self.rows = "log", list(range(length))


class ReducedLog(Log):
    def __reduce__(self):
        return ReducedLog, (), vars(self)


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
def test_keep_partial_adds_an_unfinished_object(protocol):
    blob = pickle.dumps([Log(5), Log(5), Log(100)], protocol)
    assert len(repair_of(blob[:-50])[0]) == 2
    kept, repaired = repair_of(blob[:-50], keep_partial=True)
    assert kept[2].rows[:70] == list(range(70)) and "refuses to load" in repaired.unfit


@pytest.mark.parametrize("keep_partial", [False, True])
def test_an_object_with_its_own_reduce_is_kept(keep_partial):
    kept, repaired = repair_of(pickle.dumps(ReducedLog(500), 4)[:-50], keep_partial=keep_partial)
    assert kept.rows[:480] == list(range(480)) and repaired.unfit


def test_a_member_of_a_tuple_is_not_named_as_a_lost_key():
    table = {f"k{n}": (f"a{n}", f"b{n}", f"c{n}") if n > 9 else f"s{n}" for n in range(12)}
    blob = pickle.dumps(table, 4)
    for cut in range(blob.index(b"k11"), len(blob)):
        assert set(repair_of(blob[:cut])[1].lost) <= set(table), cut
