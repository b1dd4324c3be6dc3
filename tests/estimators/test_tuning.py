"""`tune` gives what `fit` would with the best setting, and an error that is not flattered."""

import pickle

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

import ensembles as en
from ensembles.estimators.candidates import Candidate, Losses


def table(n_rows, noise, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (n_rows, 4))
    return X, np.sin(4 * X[:, 0]) + noise * random.normal(size=n_rows)


def forest(n_members=60, **options):
    return en.RandomForestRegressor(n_members, **{"random_state": 0} | options)


@pytest.mark.parametrize(
    ("estimator", "evaluation"),
    [
        (forest(calibrate=True), "out-of-bag"),
        (en.BaggingRegressor(n_estimators=30, random_state=0), "out-of-bag"),
        (en.ExtraTreesRegressor(30, random_state=0), "cross-validation"),
        (en.DecisionTreeRegressor(random_state=0), "cross-validation"),
    ],
)
def test_noise_gets_larger_leaves_and_the_model_that_fit_gives(estimator, evaluation):
    X, y = table(400, noise=2)
    before, best = repr(estimator), en.tune(estimator, X, y)
    assert repr(estimator) == before and not hasattr(estimator, "n_features_in_")
    assert best.tuning_.evaluation == evaluation and "best" in repr(best.tuning_)
    assert min(v for name, v in best.tuning_.best.items() if name.endswith("leaf")) > 1
    again = type(best)(**best.get_params(deep=False)).fit(X, y)
    assert again.fingerprint() == best.fingerprint()
    new_X, new_y = table(4000, noise=2, seed=1)
    assert best.score(new_X, new_y) > estimator.fit(X, y).score(new_X, new_y)
    assert not hasattr(best.fit(X, y), "tuning_")


def test_poor_settings_get_few_members_and_the_default_stays_where_it_is_best():
    tuning = en.tune(forest(), *table(300, noise=0)).tuning_
    assert tuning.best == {}
    assert sorted(one.members for one in tuning.tried) == [20] * 6 + [40] * 3


def test_all_settings_share_one_theta_also_without_a_seed():
    tuning = en.tune(forest(random_state=None), *table(99, 1), {"max_depth": [90, 99]}).tuning_
    assert len({one.loss for one in tuning.tried}) == 1 and tuning.best == {}


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_few_members_foretell_the_loss_of_many(has_classes):
    """The plain loss of 12 members, which is the control, is over 10% too high.

    One forecast varies by 3%, so the bound is four standard errors of ten.
    """
    X, y = table(1500, noise=1)
    y = y > 0 if has_classes else y
    kind = en.RandomForestClassifier if has_classes else en.RandomForestRegressor

    def plain_loss(n_members):
        model = kind(n_members, oob_score=True, random_state=0).fit(X, y)
        said = model.oob_decision_function_[:, 1] if has_classes else model.oob_prediction_
        return np.nanmean((said - y) ** 2)

    def foretold(seed):
        candidate = Candidate.of(kind(300, random_state=seed), X, (y, None, None))
        losses = Losses(candidate.training, np.arange(len(y)))
        candidate.judge(losses, 12, None)
        return np.nanmean(losses.at_size(110)) * losses.unit**2  # the voters among 300

    many = plain_loss(300)
    assert np.mean([foretold(seed) for seed in range(10)]) == pytest.approx(many, rel=0.04)
    with pytest.warns(UserWarning, match="never out of bag"):
        assert plain_loss(12) > 1.1 * many


def test_choosing_does_not_flatter_the_loss(monkeypatch):
    """These 13 settings differ by luck alone, so a fair loss is their mean.

    The bound is three standard errors over 12 tables: a false alarm has a chance under 1%.
    """
    monkeypatch.setattr("ensembles.estimators.tuning._EVIDENCE", 0)
    fair, flattered = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(60, 14)), random.normal(size=60)
        grid = {"max_features": range(1, 13)}
        tuning = en.tune(forest(20, max_features=13, min_samples_leaf=8), X, y, grid).tuning_
        losses = [one.loss for one in tuning.tried]
        fair.append(tuning.loss - np.mean(losses))
        flattered.append(min(losses) - np.mean(losses))
    bound = -3 * np.std(fair, ddof=1) / np.sqrt(12)
    assert np.mean(flattered) < bound < np.mean(fair)


@pytest.mark.parametrize("how", ["groups", "single rows", "copies"])
def test_rows_that_belong_together_do_not_judge_each_other(how):
    X, y = (np.repeat(part, 4, axis=0) for part in table(100, noise=3))
    estimator, groups = forest(), np.arange(400) // 4
    if how == "copies":
        groups = None
    else:
        X = X + np.random.default_rng(1).normal(0, 1e-3, X.shape)
        assert en.tune(estimator, X, y).tuning_.loss < y.var() / 2  # the leak, without groups
    if how == "single rows":
        estimator = en.EnsembleRegressor(randomizers=[en.randomizers.Rows()], random_state=0)
    assert en.tune(estimator, X, y, groups=groups).tuning_.loss > 0.8 * y.var()


def test_rows_count_by_their_weights():
    X, y = table(400, noise=0.1)
    y[::2] = 1000 * np.arange(200) % 7
    weights = np.arange(400) % 2
    assert en.tune(forest(), X, y, sample_weight=weights).tuning_.loss < 0.1
    assert en.tune(forest(), X, y, sample_weight=weights + 1e-5).tuning_.loss < 0.1
    assert en.tune(forest(), X, y).tuning_.loss > 1


def test_other_members_need_a_grid_and_progress_shows(capsys):
    bagging = en.BaggingRegressor(KNeighborsRegressor(1), 8, random_state=0, verbose=1)
    with pytest.raises(ValueError, match="name their parameters in a grid"):
        en.tune(bagging, *table(200, 2))
    best = en.tune(bagging, *table(200, 2), {"estimator__n_neighbors": [1, 25]})
    assert best.estimator.n_neighbors == 25 and len(best.tuning_.tried) == 2
    assert "tuning: 4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({}, "grid must be"),
        ({"max_features": "sqrt"}, "grid must be"),
        ({"max_depth": []}, "grid must be"),
        ({"depth": [None]}, "Invalid parameter 'depth'"),
        ({"max_depth": [0]}, "max_depth"),
        ({"random_state": [1, 2]}, "share one θ"),
    ],
)
def test_a_bad_grid_is_named(grid, cause):
    with pytest.raises(ValueError, match=cause):
        en.tune(forest(), *table(30, 1), grid)


def test_the_record_stays_with_the_model_and_its_pickle_but_not_with_another_fit():
    data = en.datasets.make_moons()
    best = en.tune(en.RandomForestClassifier(10, random_state=0), *data)
    shown = repr(best.tuning_)
    best.set_params(voting="hard").predict(data[0])
    assert repr(pickle.loads(pickle.dumps(best)).tuning_) == shown
    assert not hasattr(best[:3], "tuning_") and not hasattr(best.fit(*data), "tuning_")
