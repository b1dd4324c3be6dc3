"""The first list of the test of combinations: all that can make one model differ from another.

A `Draft` is a method with a tiny table that is full of ties. Each option changes a draft, and names
the parameters that it stands for.
"""

import copy
import datetime
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy import sparse

import ensembles as en
from ensembles import randomizers as rz

N_ROWS, N_QUERIES, N_MEMBERS = 36, 12, 5
METHODS = [name for name in en.__all__ if hasattr(getattr(en, name), "fit")]


@dataclass(repr=False)
class Draft:
    method: str
    seed: int
    options: list = field(default_factory=list)

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        self.estimator = getattr(en, self.method)(theta=en.Theta(self.seed))
        if hasattr(self.estimator, "estimator"):
            self.estimator.estimator = getattr(en, f"DecisionTree{self.task}")()
        self.set(n_estimators=N_MEMBERS)
        self.table = pd.DataFrame({name: self.numbers(4) for name in "ab"})
        self.arguments, self.is_array, self.sparse_kind = {}, False, None
        signal = (self.table.a + self.numbers(3))[:N_ROWS].to_numpy()
        self.y = (
            signal if self.task == "Regressor" else np.array(list("pqr"))[signal.astype(int) % 3]
        )

    def __repr__(self):
        return f"draft_of({self.method!r}, {self.seed}, {self.options})"

    @property
    def task(self):
        return next((task for task in ("Classifier", "Regressor") if task in self.method), None)

    def numbers(self, n_values, size=N_ROWS + N_QUERIES):
        return self.random.integers(n_values, size=size).astype(float)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def set(self, **parameters):
        """Set those that the method has, or else its tree. Tell whether there was one."""
        known = self.estimator.get_params()
        names = {name if name in known else f"estimator__{name}": name for name in parameters}
        found = {key: parameters[name] for key, name in names.items() if key in known}
        self.estimator.set_params(**found)
        return bool(found)

    def get(self, name):
        known = self.estimator.get_params()
        return known.get(name, known.get(f"estimator__{name}"))

    def add_randomizer(self, randomizer):
        others = [one for one in self.get("randomizers") or [] if one.source != randomizer.source]
        return self.set(randomizers=[*others, randomizer])

    def add_column(self, name, values):
        """The column also moves the target, so that trees split on it."""
        self.table[name] = values
        is_odd = pd.factorize(self.table[name])[0][:N_ROWS] % 2 == 1
        self.y = np.where(is_odd, self.y + 5 if self.task == "Regressor" else "p", self.y)
        return True

    def rows(self, rows):
        part = self.table.iloc[rows].reset_index(drop=True)
        if self.sparse_kind:
            return self.sparse_kind(part.to_numpy())
        return part.to_numpy() if self.is_array else part

    @property
    def X(self):
        return self.rows(slice(N_ROWS))

    @property
    def queries(self):
        """Some training rows, and the new ones."""
        return self.rows(slice(N_ROWS // 2, None))

    def unfitted(self, **changes):
        return copy.deepcopy(self.estimator).set_params(**changes)

    def fit(self, **changes):
        return self.unfitted(**changes).fit(self.X, self.y, **self.arguments)


OPTIONS = {}  # by name: the function, which tells whether it applied, and what it covers


def option(*covers):
    def register(function):
        OPTIONS[function.__name__] = function, covers
        return function

    return register


# Tables. They come first, since later options name their columns.


@option("categorical_features", "min_samples_level")
def text(draft):
    towns = np.array(["Oslo", "Bern", "Köln", "Graz", "Riga"], object)
    column = towns[draft.numbers(5).astype(int)]
    column[-2:] = "Wien", "oslo "  # a new one, and one that is spelled otherwise
    draft.set(categorical_features=draft.pick("from_dtype", "from_dtype", ["town"], None))
    draft.set(min_samples_level=draft.pick(0, 5))
    return draft.add_column("town", column)


@option()
def only_categories(draft):
    """Small trees of sets alone, whose branches look alike."""
    draft.table["a"] = draft.table["b"] = 1.0
    codes = draft.numbers(4).astype(int)
    draft.table["kind"] = np.array(list("wxyz"))[codes]
    draft.y = (
        codes[:N_ROWS] * 1.0
        if draft.task == "Regressor"
        else np.array(list("pqrs"))[codes[:N_ROWS]]
    )
    return True


@option("category_dropout", "DropCategories")
def many_levels(draft):
    if draft.pick(True, False):
        draft.set(category_dropout=0.4)
        draft.add_randomizer(rz.DropCategories(0.4))
    return draft.add_column("shop", [f"s{code:.0f}" for code in draft.numbers(20)])


@option()
def ordered_category(draft):
    codes, order = draft.numbers(3).astype(int), ["low", "medium", "high"]
    return draft.add_column("risk", pd.Categorical.from_codes(codes, order, ordered=True))


@option()
def category_of_numbers(draft):
    return draft.add_column("zone", pd.Categorical(10 * draft.numbers(4).astype(int)))


@option()
def numbers_as_text(draft):
    return draft.add_column("price", [f"{value:.1f}" for value in draft.numbers(4) * 3.5])


@option()
def dates(draft):
    days = pd.Timestamp("2021-03-04") + pd.to_timedelta(draft.numbers(5), "D")
    east = datetime.timezone(datetime.timedelta(hours=2))
    return draft.add_column(
        "day", draft.pick(days, days.strftime("%Y-%m-%d"), days.tz_localize(east))
    )


@option()
def missing_values(draft):
    draft.table = draft.table.mask(draft.random.random(draft.table.shape) < 0.15)
    return True


@option()
def unnamed_columns(draft):
    draft.is_array = list(draft.table) == ["a", "b"]
    return draft.is_array


@option()
def sparse_table(draft):
    """With few entries or with many, which take different searches."""
    if not unnamed_columns(draft):
        return False
    is_kept = draft.random.random(draft.table.shape) < draft.pick(0.25, 1)
    draft.table = (draft.table - 1).where(is_kept, 0.0)
    draft.sparse_kind = draft.pick(sparse.csr_array, sparse.csc_matrix, sparse.coo_array)
    return True


# Targets and weights.


@option("monotonic_cst")
def constraints(draft):
    if draft.task == "Classifier":
        draft.y = np.where(draft.y == "p", "p", "q")
    return draft.set(monotonic_cst={0: draft.pick(1, -1)})


@option()
def several_outputs(draft):
    second = draft.numbers(2, N_ROWS)
    draft.y = np.column_stack(
        [draft.y, second if draft.task == "Regressor" else np.where(second, "p", "q")]
    )
    return draft.task is not None


@option("sample_weight", "weighted_draws", "WeightedRows")
def weights(draft):
    draft.arguments["sample_weight"] = draft.numbers(4, N_ROWS) / draft.pick(1, 3)
    draft.set(weighted_draws=draft.pick("auto", "auto", True, False))
    if draft.pick(True, False):
        draft.add_randomizer(rz.WeightedRows())
    return True


@option("class_weight")
def class_weights(draft):
    return draft.set(class_weight=draft.pick("balanced", "balanced_subsample"))


# Draws.


@option("bootstrap", "max_samples", "Rows")
def samples(draft):
    replace = draft.pick(True, False)
    return draft.set(bootstrap=replace, max_samples=15) or draft.add_randomizer(
        rz.Rows(15, replace)
    )


@option("honest")
def honesty(draft):
    return draft.set(honest=True)


@option("randomizers", "StratifiedRows", "BalancedRows")
def samples_by_class(draft):
    sampler = draft.pick(rz.StratifiedRows(), rz.BalancedRows())
    return draft.task == "Classifier" and draft.add_randomizer(sampler)


@option("ids", "KeyedRows")
def keyed_rows(draft):
    draft.arguments["ids"] = np.array([f"id{k}" for k in draft.random.permutation(N_ROWS)])
    return draft.add_randomizer(rz.KeyedRows())


@option("groups", "GroupRows")
def groups(draft):
    draft.arguments["groups"] = draft.random.permutation(N_ROWS) // 3
    if draft.get("randomizers") and draft.pick(True, True, False):
        draft.add_randomizer(rz.GroupRows())
    return True


@option("max_features", "bootstrap_features", "Columns")
def columns(draft):
    draft.set(bootstrap_features=draft.pick(True, False))
    return draft.add_randomizer(rz.Columns(2, draft.pick(True, False))) or draft.set(max_features=1)


@option("relative_switch_rate", "switching", "SwitchLabels")
def switched_labels(draft):
    switching = draft.pick("uniform", "proportional")
    if draft.set(relative_switch_rate=0.4, switching=switching):
        return True
    return draft.task == "Classifier" and draft.add_randomizer(rz.SwitchLabels(0.4, switching))


@option("group_size", "sample_fraction", "Rotate")
def rotations(draft):
    return draft.set(group_size=2, sample_fraction=0.9) or draft.add_randomizer(rz.Rotate(2))


@option("Project")
def projections(draft):
    return draft.add_randomizer(rz.Project(draft.pick(1, 3.0), 2))


@dataclass
class DrawnWeights:
    source = "weights"

    def draw(self, stream, data):
        return rz.Draws(weights=stream.integers(3, size=data.n_rows))


@option("Data", "Draws", "Randomizer")
def own_randomizer(draft):
    return draft.add_randomizer(DrawnWeights())


@option("theta", "Theta")
def edits(draft):
    theta = draft.estimator.theta
    return draft.set(
        theta=draft.pick(
            theta.freeze("ties").redraw("features", seed=1),
            theta.replace(0, rows=draft.random.integers(N_ROWS, size=20)),
            theta.replace(0, path="", feature=1, threshold=1.5),
            theta.redraw("features", "thresholds", path="L", seed=1),
        )
    )


# Trees.


@option("criterion")
def criteria(draft):
    names = ["entropy"] if draft.task == "Classifier" else ["absolute_error", "poisson"]
    return draft.set(criterion=draft.pick(*names))


@option("splitter")
def random_cuts(draft):
    return draft.set(splitter="random")


@option("candidates")
def keyed_candidates(draft):
    return draft.set(candidates="keyed")


LIMITS = {
    "max_depth": 2,
    "min_samples_split": 8,
    "min_samples_leaf": 3,
    "min_weight_fraction_leaf": 0.1,
    "max_leaf_nodes": 4,
    "min_impurity_decrease": 0.02,
}


@option(*LIMITS)
def limits(draft):
    name = draft.pick(*LIMITS)
    return draft.set(**{name: LIMITS[name]})


@option("ccp_alpha")
def pruning(draft):
    return draft.set(ccp_alpha=0.02)


class ShrunkLeaves(en.PlainGrower):
    """A grower with leaves of its own, and a source of its own."""

    def node(self, path, rows):
        node = super().node(path, rows)
        share = self.theta.stream("shrinking", path).uniform(0, 0.2)
        node.value = (1 - share) * node.value + share * self.Y.mean(axis=0)
        return node


@option("grower", "PlainGrower")
def growers(draft):
    return draft.set(grower=draft.pick(en.PlainGrower, ShrunkLeaves))


# Answers.


@option("voting")
def hard_voting(draft):
    return draft.set(voting="hard")


@option("calibrate")
def calibration(draft):
    return draft.set(calibrate=True)


@option("costs")
def costs(draft):
    return draft.set(costs={"p": draft.pick(0.3, 4)})


@option("contamination")
def isolation(draft):
    return draft.set(contamination=0.2)


@option("sparse_output")
def dense_codes(draft):
    return draft.set(sparse_output=False)


def draft_of(method, seed, names):
    draft = Draft(method, seed)
    for name, (function, _) in OPTIONS.items():
        if name in names and function(draft):
            draft.options.append(name)
    return draft


def drafts(name, suits, salt):
    """Draw drafts that have this option and up to five others, of a method that `suits`."""
    methods = [m for m in METHODS if suits(getattr(en, m)) and draft_of(m, 0, [name]).options]

    def draw(seed):
        random = np.random.default_rng([seed, *f"{name} {salt}".encode()])
        others = random.choice(list(OPTIONS), random.integers(6), replace=False).tolist()
        return draft_of(
            methods[random.integers(len(methods))], int(random.integers(10**6)), [name, *others]
        )

    return st.integers(0, 2**32).map(draw) if methods else None
