"""Headers for each input and layout, under many compilers and flags, and on emulated chips."""

import itertools
import re
import subprocess
import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given as given_examples
from hypothesis import strategies as st

import ensembles as e
import stats
from ensembles.exports.c_answers import _deciding_counts
from ensembles.exports.inputs import INPUTS
from ensembles.exports.source import c_type
from tests.exports import models
from tests.exports.programs import STRICT, hard_rows, needs, needs_gcc, run_c, taking_numbers

pytestmark = pytest.mark.slow

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow"]
SENTINEL = 101  # stands for a missing integer


class Case(NamedTuple):
    model: str
    input: str
    layout: str
    missing: bool = True  # the option of export
    gaps: bool = False  # whether rows have missing values

    @property
    def name(self):
        return "_".join(map(str, self)).lower()

    @property
    def is_integer(self):
        return "int" in self.input


def cases(names, inputs, **options):
    layouts = "table", "code"
    return [Case(m, i, layout, **options) for m in names for i in inputs for layout in layouts]


ALL = [
    *cases(["hard"], INPUTS, gaps=True),
    *cases(["hard"], INPUTS, missing=False),
    *cases(["hard"], ["int32", "int16", "uint8"]),
    *cases(["sets"], INPUTS, gaps=True),
    *cases(["soft", "regression"], ["float64", "float32", "int16"], gaps=True),
    *cases(["rotation"], ["float64", "float32"], gaps=True),
    *cases(["bare"], ["uint8"]),
]
# Each template at least once.
SOME = [
    Case("hard", "float32", "code", gaps=True),
    Case("hard", "int32", "table", gaps=True),
    Case("sets", "uint8", "code", gaps=True),
    Case("soft", "float64", "table", gaps=True),
    Case("regression", "float64", "code", gaps=True),
    Case("regression", "int16", "table", gaps=True),
    Case("rotation", "float32", "table", gaps=True),
    Case("bare", "uint8", "table"),
]


def limits(kind):
    return np.iinfo(kind) if "int" in kind else np.finfo(kind)


@cache
def trained(name, kind):
    """Columns at the type's ends and past them, around zero, and one that matters if missing."""
    if name == "sets":
        return models.fitted("sets of classes"), models.CODES
    if name == "rotation":
        return models.fitted("rotation")[:3], models.GAPS
    rng, low, high = np.random.default_rng(0), float(limits(kind).min), float(limits(kind).max)
    beyond = 1 if kind == "float64" else 2
    ends = [low * beyond - 9, low, low + 1, high - 1, high, high * beyond + 9]
    tiny = [-1, -1e-45, -1e-300, 0, 1e-300, 1e-45, 1]
    X = np.c_[
        rng.choice(ends, 80),
        rng.choice(tiny, 80),
        rng.uniform(0, 90, 80),
        rng.choice([1, np.nan], 80),
        rng.uniform(low / 2, high / 2, 80),
    ]
    y = (rng.integers(0, 2, 80) + np.isnan(X[:, 3]) * 2 + (X[:, 2] > 60)) % 4
    X[rng.random(X.shape) < 0.05] = np.nan
    estimator = {
        "hard": e.RandomForestClassifier(12, max_leaf_nodes=12, voting="hard"),
        "soft": e.ExtraTreesClassifier(7, max_leaf_nodes=8),
        "regression": e.RandomForestRegressor(7, max_leaf_nodes=8),
        "bare": e.RandomForestClassifier(3, min_samples_split=999, voting="hard"),
    }[name]
    y = y * 1000.1 - 777 if name == "regression" else y
    return estimator.set_params(random_state=0).fit(X, y), X


@cache
def rows_of(name, kind, gaps):
    """As float64: values of the type at and beside each threshold, and at its ends."""
    low, high = float(limits(kind).min), float(limits(kind).max)

    def beside(edges):
        if "int" in kind:
            return *(np.floor(edges) + step for step in (-1, 0, 1)), low, high
        nearest = edges.clip(low, high).astype(kind)
        return nearest, np.nextafter(nearest, low), np.nextafter(nearest, high), low, high, -0.0

    rows = hard_rows(*trained(name, kind), beside).clip(low, high)
    is_missing = np.isnan(rows)
    rows = np.nan_to_num(rows).astype(kind).astype(np.float64)
    if gaps:
        rows[is_missing | ((rows == SENTINEL) & ("int" in kind))] = np.nan
    return rows


def rows_in(case):
    return rows_of(case.model, case.input, case.gaps)


def given(case):
    rows = rows_in(case)
    return (np.nan_to_num(rows, nan=SENTINEL) if case.is_integer else rows).astype(case.input)


@cache
def expected(name, kind, gaps):
    """By row: the class, the flag, the early class and its votes, the counts; then the means."""
    estimator, X = taking_numbers(trained(name, kind)[0]), rows_of(name, kind, gaps)
    if name == "regression":
        return np.empty((len(X), 0)), estimator.predict(X)[:, None]
    votes = estimator.votes(X)
    with warnings.catch_warnings(action="ignore", category=stats.FewVotesWarning):
        difficult = stats.binomial_test(votes).difficult
    early = estimator.predict_early(X, stats.stopping_rule(len(votes.codes), len(votes.classes)))
    whole = np.column_stack([estimator.predict(X), difficult, *early, votes.counts])
    return whole, estimator.predict_proba(X)


def write_header(folder, case):
    """Returns the lines that include it."""
    options = {"input": case.input, "layout": case.layout, "missing": case.missing}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the model splits the columns")
        e.export(trained(case.model, case.input)[0], folder / f"{case.name}.h", **options)
    define = f"#define {case.name.upper()}_MISSING {SENTINEL}\n"
    return (define if case.is_integer and case.gaps else "") + f'#include "{case.name}.h"\n'


def statements(case):
    """They hand to put() what `expected` holds, and the bound on the error."""
    p, P = case.name, case.name.upper()
    if case.model == "regression":
        return f"put({p}_predict(x)); put({P}_MAX_ERROR);"
    return f"""
        int counts[{P}_N_CLASSES], asked;
        double shares[{P}_N_CLASSES];
        put({p}_predict(x)); put({p}_difficult(x)); put({p}_predict_early(x, &asked)); put(asked);
        {p}_vote_counts(x, counts);
        {p}_predict_proba(x, shares);
        for (int k = 0; k < {P}_N_CLASSES; k++) put(counts[k]);
        for (int k = 0; k < {P}_N_CLASSES; k++) put(shares[k]);
        put({P}_MAX_ERROR);
    """


def width(case):
    return sum(part.shape[1] for part in expected(case.model, case.input, case.gaps)) + 1


def assert_agrees(case, table, rows=slice(None), has_doubles=True):
    whole, means = (part[rows] for part in expected(case.model, case.input, case.gaps))
    found, found_means, bound = (
        table[:, : whole.shape[1]],
        table[:, whole.shape[1] : -1],
        table[0, -1],
    )
    if case.is_integer and case.model in ("soft", "sets", "regression"):
        assert 0 < bound < (0.05 if case.model == "regression" else 1.6e-5)
        if case.model != "regression":  # the class may be another only in a near tie
            chosen = means[np.arange(len(means)), found[:, 0].astype(int)]
            assert (means.max(axis=1) - chosen <= 2 * bound).all()
            found, whole = found[:, 1:], whole[:, 1:]
    else:
        assert bound == 0 if has_doubles else bound < 1e-7
    np.testing.assert_array_equal(found, whole)
    np.testing.assert_allclose(found_means, means, rtol=0, atol=bound)


def run_on_host(folder, chosen, compiler):
    source = "#include <stdio.h>\n" + "".join(write_header(folder, case) for case in chosen)
    source += "static void put(double value) { fwrite(&value, sizeof value, 1, stdout); }\n"
    source += "int main(void) {"
    for case in chosen:
        source += f"""for (int row = 0; row < {len(rows_in(case))}; row++) {{
            {c_type(np.dtype(case.input))} x[{case.name.upper()}_N_FEATURES];
            if (fread(x, sizeof x, 1, stdin) != 1) return 1;
            {statements(case)} }}"""
    rows = b"".join(given(case).tobytes() for case in chosen)
    numbers = np.frombuffer(run_c(folder, source + "return 0; }\n", compiler, rows))
    ends = np.cumsum([len(rows_in(case)) * width(case) for case in chosen])
    parts = np.split(numbers, ends[:-1])
    return {case: part.reshape(-1, width(case)) for case, part in zip(chosen, parts, strict=True)}


@pytest.fixture(scope="module")
def from_gcc(tmp_path_factory):
    checked = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    return run_on_host(tmp_path_factory.mktemp("c"), ALL, [*STRICT, *WARNINGS, *checked])


@needs_gcc
@pytest.mark.parametrize("case", ALL, ids=lambda case: case.name)
def test_each_value_of_the_type_goes_as_in_the_library(from_gcc, case):
    assert_agrees(case, from_gcc[case])


@pytest.mark.parametrize("kind", INPUTS[1:])
def test_the_forests_split_beyond_the_type_and_on_being_missing(kind):
    forest = trained("hard", kind)[0]._model.forest
    thresholds = forest.threshold[forest.splits]
    assert -np.inf in thresholds and thresholds.max() > float(limits(kind).max)
    assert thresholds[thresholds > -np.inf].min() < float(limits(kind).min)
    whole = expected("hard", kind, True)[0]
    assert 0 < whole[:, 1].mean() < 1 and whole[:, 3].min() < whole[:, 3].max()


UNSAFE = "-funsafe-math-optimizations -ffp-contract=fast -march=native"


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(command, marks=needs(command.split()[0]))
        for command in (
            f"gcc -std=gnu99 -O3 {UNSAFE}",
            "g++ -x c++ -std=c++11 -O1 -Wconversion",
            f"clang -std=c99 -O2 -fno-honor-nans {UNSAFE}",
            "clang -x c++ -std=c++11 -O0 -Wconversion",
        )
    ],
)
def test_flags_change_no_answer_and_raise_no_warning(tmp_path, command):
    tables = run_on_host(tmp_path, SOME, [*command.split(), *WARNINGS])
    for case in SOME:
        assert_agrees(case, tables[case])


@needs_gcc
def test_fast_math_is_refused_only_where_it_could_matter(tmp_path):
    safe = [Case("hard", "float32", "table", missing=False), Case("soft", "int16", "table")]
    for case, table in run_on_host(tmp_path, safe, ["gcc", "-Ofast"]).items():
        assert_agrees(case, table)
    for case in Case("hard", "float32", "table"), Case("soft", "float32", "table", missing=False):
        with pytest.raises(AssertionError, match="without -ffast-math"):
            run_on_host(tmp_path, [case], ["gcc", "-ffinite-math-only"])


@needs_gcc
@pytest.mark.parametrize(
    ("case", "value", "message"),
    [
        (Case("hard", "int16", "table", missing=False), -1, "without missing values"),
        (Case("hard", "float32", "table"), -1, "takes NaN"),
        (Case("hard", "uint8", "table"), -1, "must be a value of uint8_t"),
        (Case("sets", "uint8", "table"), 89, "must not be the code of a category"),
    ],
)
def test_a_wrong_stand_in_for_missing_values_does_not_compile(tmp_path, case, value, message):
    with pytest.raises(AssertionError, match=message):
        run_on_host(tmp_path, [case], ["gcc", f"-D{case.name.upper()}_MISSING={value}"])


@needs_gcc
def test_categories_reach_a_header_for_integers(tmp_path):
    with pytest.warns(UserWarning, match=r"\['size', 'age'\] at values that uint8") as caught:
        e.export(models.fitted("categories"), tmp_path / "m.h", input="uint8")
    assert caught[0].filename == __file__
    source = """#include <stdio.h>
        #include "m.h"
        int main(void) { printf("%d %d", m_category(1, "red", 3), m_category(1, "tan", 3)); }
    """
    assert run_c(tmp_path, source) == b"2 -1"
    assert run_c(tmp_path, "#define M_MISSING 255\n" + source) == b"2 255"


@pytest.fixture
def cortex_m0():
    pytest.importorskip("unicorn")
    return pytest.importorskip("benchmarks.cortex_m0")


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("case", SOME, ids=lambda case: case.name)
def test_a_cortex_m0_agrees(tmp_path, cortex_m0, case):
    source = f"""{write_header(tmp_path, case)}
        #define put(value) (*out++ = (value))
        void run(const {c_type(np.dtype(case.input))} *x, double *out) {{ {statements(case)} }}
    """
    chip = cortex_m0.Chip(cortex_m0.build(tmp_path, source, WARNINGS))
    assert_agrees(case, chip.run(given(case), 2 * width(case)).view(np.float64))


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("layout", ["table", "code"])
def test_integers_vote_without_floating_point(tmp_path, cortex_m0, layout):
    soft, numbers = Case("soft", "int16", layout), Case("regression", "int16", layout)
    voting = [
        f"{soft.name}_{call}" for call in ("predict(x)", "difficult(x)", "predict_early(x, 0)")
    ]

    outliers = e.IsolationForest(3, random_state=0).fit(models.CODES)
    e.export(outliers, tmp_path / "odd.h", input="int16", layout=layout)

    def float_routines(calls):
        source = write_header(tmp_path, soft) + write_header(tmp_path, numbers)
        source += '#include "odd.h"\n'
        source += f"void run(const int16_t *x, int *out) {{ *out = {' + '.join(calls)}; }}"
        cortex_m0.build(tmp_path, source, WARNINGS)
        symbols = subprocess.check_output(["arm-none-eabi-nm", tmp_path / "run.elf"], text=True)
        return re.findall(r"__aeabi_(?:[df]|\w+2[df])\w*", symbols)

    assert not float_routines([*voting, f"{numbers.name}_predict_sum(x)", "odd_predict(x)"])
    assert float_routines([f"{numbers.name}_predict(x)"])


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("layout", ["table", "code"])
def test_what_is_not_called_takes_no_flash(tmp_path, cortex_m0, layout):
    idle = "void run(const short *x, int *out) { *out = *x; }"
    header = write_header(tmp_path, Case("soft", "int16", layout))
    assert cortex_m0.build(tmp_path, header + idle) == cortex_m0.build(tmp_path, idle)


_SKETCH = """
#include <avr/io.h>
#include <avr/sleep.h>
#include <string.h>
/* Some of the macros of Arduino.h. */
#define min(a, b) 0
#define max(a, b) 0
#define abs(a) 0
#define round(a) 0
#define bit(a) 0
#define word(a) 0
%(header)s
static const %(type)s rows[][%(P)s_N_FEATURES] PROGMEM = { %(rows)s };
static void send(char letter) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = letter; }
static void put(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, 4);
    send('<');
    for (int k = 28; k >= 0; k -= 4) send((bits >> k & 15) + 'a');
    send('\\n');
}
int main()
{
    UCSR0B = 1 << TXEN0;
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        %(type)s x[%(P)s_N_FEATURES];
        memcpy_P(x, rows[row], sizeof x);
        %(statements)s
    }
    for (const char *name = %(p)s_feature_name(2, NULL); *name; name++) send(*name);
    send('\\n');
    send(' ');
    sleep_mode(); /* with interrupts off, this ends the simulation */
}
"""
AVR = ["avr-g++", "-mmcu=atmega328p", "-std=gnu++11", "-Os", *WARNINGS]


def run_on_an_atmega(folder, header, name, kind, rows, statements):
    """The numbers that the statements hand to put(), for each row, and all that the chip sent."""
    values = {
        "header": header,
        "type": c_type(np.dtype(kind)),
        "rows": str(rows.tolist())[1:-1].replace("[", "{").replace("]", "}"),
        "statements": statements,
        "p": name,
        "P": name.upper(),
    }
    (folder / "sketch.cpp").write_text(_SKETCH % values)
    subprocess.run([*AVR, "sketch.cpp", "-o", "sketch.elf"], cwd=folder, check=True)
    command = ["simavr", "-m", "atmega328p", "-f", "16000000", "sketch.elf"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    sent, to_hex = done.stdout + done.stderr, str.maketrans("abcdefghijklmnop", "0123456789abcdef")
    digits = "".join(re.findall("<([a-p]{8})", sent)).translate(to_hex)
    return np.frombuffer(bytes.fromhex(digits), ">f4").astype(float), sent


@needs("avr-g++", "simavr")
@pytest.mark.parametrize(
    "case",
    [
        Case("hard", "int32", "table", gaps=True),
        Case("hard", "float32", "table", missing=False),
        Case("sets", "uint8", "code", gaps=True),
        Case("regression", "int16", "table", gaps=True),
    ],
    ids=lambda case: case.name,
)
def test_an_atmega328p_agrees_with_its_tables_outside_the_ram(tmp_path, case):
    some = slice(None, None, len(rows_in(case)) // 25)
    header, rows = write_header(tmp_path, case), given(case)[some]
    table, sent = run_on_an_atmega(tmp_path, header, case.name, case.input, rows, statements(case))
    sizes = subprocess.check_output(["avr-size", "sketch.elf"], cwd=tmp_path, text=True)
    data, zeroed = map(int, sizes.splitlines()[1].split()[1:3])
    assert data == 0 and zeroed < 8  # the copy of a name
    assert_agrees(case, table.reshape(-1, width(case)), some, has_doubles=False)
    assert "x2" in sent


@needs("avr-g++")
@pytest.mark.parametrize(
    "case", [Case("hard", "float64", "code"), Case("soft", "float32", "table")]
)
def test_an_avr_refuses_what_needs_doubles(tmp_path, case):
    (tmp_path / "sketch.cpp").write_text(write_header(tmp_path, case))
    done = subprocess.run([*AVR, "-c", "sketch.cpp"], cwd=tmp_path, capture_output=True)
    assert done.returncode != 0 and b"needs a double of 64 bits" in done.stderr


def test_splits_that_change_no_answer_are_left_out(tmp_path):
    X, y = np.arange(12.0)[:, None], [0, 0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1]
    tree = e.DecisionTreeClassifier(min_samples_leaf=3).fit(X, y)
    forest = e.BaggingClassifier(tree, 1, bootstrap=False, voting="hard").fit(X, y)
    e.export(forest, tmp_path / "m.h", input="uint8", layout="code")
    assert tree.get_n_leaves() == 3
    assert re.findall(r"if \(m_right_\((.*)\)\)", (tmp_path / "m.h").read_text()) == [
        "m_read_(x, 0), 6, 0"
    ]


@given_examples(st.integers(0, 2**32), st.integers(2, 4), st.integers(1, 9))
def test_the_counts_left_out_of_the_table_of_stakes_change_no_winner(seed, n_classes, n_trees):
    random = np.random.default_rng(seed)
    stakes = random.integers(3, size=(n_trees + 1, n_classes)).cumsum(axis=0)
    stakes *= random.integers(3, size=n_classes) if seed % 2 else 1
    fewest, most = _deciding_counts(stakes)
    counts = np.array(list(itertools.product(range(n_trees + 1), repeat=n_classes)))
    counts, classes = counts[counts.sum(axis=1) == n_trees], np.arange(n_classes)
    winners = stakes[counts.clip(fewest, most), classes].argmax(axis=1)
    assert (winners == stakes[counts, classes].argmax(axis=1)).all()
