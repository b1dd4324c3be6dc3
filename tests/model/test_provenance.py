"""A model offers what it can do, and claims nothing untrue of where it came from."""

import numpy as np
import pytest
import sklearn.ensemble

import ensembles as en

X = np.random.default_rng(0).integers(4, size=(300, 2))
Y = np.random.default_rng(1).random(300) < 0.1


def small():
    forest = en.RandomForestClassifier(costs={True: 20}, random_state=0)
    return en.compress(forest, X, Y, 300, verbose=False)


def imported():
    return en.from_sklearn(sklearn.ensemble.RandomForestClassifier(3, random_state=0).fit(X, Y))


def test_a_compressed_model_lacks_what_needs_independent_members():
    model, lacking = small(), {"votes", "predict_early", "oob_votes", "bag_counts", "theta_"}
    assert lacking <= set(dir(en.RandomForestClassifier(3).fit(X, Y)))
    assert lacking.isdisjoint(dir(model)) and {"predict_sets", "estimators_"} <= set(dir(model))
    with pytest.raises(ValueError, match="not independent"):
        model.votes(X)
    assert hasattr(model, "compression_") and not hasattr(model.fit(X, Y), "compression_")
    assert model.votes(X).codes.shape == (len(model), 300)


def test_its_probabilities_are_real_and_its_costs_decide():
    model = small()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(Y.mean(), abs=0.04)
    assert model.predict(X).mean() > 0.5
    assert not model.set_params(costs=None).predict(X).any()


def test_an_imported_model_shows_no_theta():
    model = imported()
    joined = en.concatenate([model, en.RandomForestClassifier(2).fit(X, Y)])
    for one in model, model[0], model[1:], model.estimators_[0], joined, joined[0]:
        assert one.theta is None and not hasattr(one, "theta_") and "theta_" not in dir(one)
        assert "Theta" not in one._repr_html_()
    assert "Theta" not in repr(model[0].draws)
    assert (en.concatenate([model[:1], model[1:]]).bag_counts() == model.bag_counts()).all()
