"""How trees are laid out in ONNX: wide sets of categories, and large trees in groups."""

import numpy as np
import pytest

import ensembles as en
from ensembles.exports import write_export

runtime = pytest.importorskip("onnxruntime")


@pytest.mark.parametrize("n_levels", [3, 64, 65, 200])
@pytest.mark.parametrize("task", ["votes", "shares", "numbers"])
def test_onnx_sends_every_value_where_the_library_does(tmp_path, n_levels, task):
    rng = np.random.default_rng(n_levels)
    codes = np.arange(1200) % n_levels
    y = rng.integers(3, size=n_levels)[codes] + (rng.random(1200) < 0.1)
    table = {"many": codes.astype(str).astype(object), "few": rng.choice(list("abcd"), 1200)}
    table["many"][rng.random(1200) < 0.05], table["number"] = None, rng.random(1200)
    kind = en.RandomForestRegressor if task == "numbers" else en.RandomForestClassifier
    model = kind(5, max_depth=None if task == "votes" else 5, random_state=0).fit(table, y)
    assert model._model.forest.has_sets

    X = model.encode(table)
    X[:9, 0] = -1, -64, 1e-20, 0.5, np.nextafter(1, 0), -0.0, n_levels + 1, 2.0**32, 1e300
    session = runtime.InferenceSession(write_export(model, tmp_path / "model.onnx").path)
    found = session.run(None, {"X": X})[-1]
    np.testing.assert_array_equal(found.reshape(len(X), -1), model._model.means(X))


def test_trees_in_several_groups_answer_as_in_one(tmp_path, monkeypatch):
    monkeypatch.setattr("ensembles.exports.onnx_graph._SPLITS_A_GROUP", 1)
    X, y = np.arange(4.0)[:, None], np.array([0.1, 0.1, 0.7, 0.3])
    model = en.RandomForestRegressor(70, random_state=0).fit(X, y)
    assert 0 < sum(tree.get_n_leaves() == 1 for tree in model) < 70
    session = runtime.InferenceSession(write_export(model, tmp_path / "model.onnx").path)
    np.testing.assert_array_equal(session.run(None, {"X": X})[0], model.predict(X))
