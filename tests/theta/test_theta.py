"""θ as a value: its generator, its streams and its edits."""

import copy
import hashlib
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from ensembles import Theta
from ensembles.engine.kernels.random import count_bootstraps
from ensembles.theta import SOURCES, Stream
from ensembles.theta.members import MemberThetas
from ensembles.theta.theta import hand_draws

seeds = st.integers(0, 2**70)
sources = st.sampled_from([*SOURCES, "mine"])


def splitmix64(state, n):
    """Steele, Lea and Flood's generator in its usual form, with a state that is advanced."""
    outputs = []
    for _ in range(n):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        outputs.append(z ^ z >> 31)
    return outputs


def numbers(member, source, path=None):
    return member.stream(source, path).uniform(size=3).tolist()


def test_the_generator_gives_the_published_outputs_of_splitmix64():
    assert Stream(1234567)._bits(5).tolist() == [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
        4593380528125082431,
        16408922859458223821,
    ]
    assert Stream(0)._bits(2).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@given(seeds, st.integers(0, 40), sources)
def test_a_stream_is_what_the_manual_says(seed, member, source):
    digest = hashlib.sha256(json.dumps([seed, source, None]).encode()).digest()
    key = splitmix64(int.from_bytes(digest[:8], "little"), member + 1)[member]
    bits, theta = splitmix64(key, 9), Theta(seed)[member]
    uniform = [(z >> 11) / 2**53 for z in bits]
    assert theta.stream(source).uniform(size=9).tolist() == uniform
    assert theta.stream(source).integers(-2, 5, 9).tolist() == [int(u * 7) - 2 for u in uniform]
    assert theta.stream(source).permutation(9).tolist() == sorted(range(9), key=bits.__getitem__)


@given(seeds, st.integers(1, 300), st.integers(1, 300))
def test_kernels_have_the_same_generator(seed, n, size):
    theta, counts = Theta(seed), np.zeros((3, n), np.uint32)
    count_bootstraps(MemberThetas(theta, range(3)).keys("rows"), size, counts)
    for t in range(3):
        rows = theta[t].stream("rows").integers(n, size=size)
        assert counts[t].tolist() == np.bincount(rows, minlength=n).tolist()


def test_a_stream_goes_on_where_it_stopped_and_a_new_one_starts_over():
    member = Theta(1)[2]
    stream, whole = member.stream("rows"), member.stream("rows").uniform(size=8)
    parts = [stream.uniform()], stream.uniform(size=(2, 3)).ravel(), stream.uniform(size=1)
    assert np.concatenate(parts).tolist() == whole.tolist()
    assert np.ndim(stream.uniform()) == np.ndim(stream.integers(5)) == 0


def test_bounds_may_be_arrays_or_small_integers():
    member = Theta(1)[2]
    unit = member.stream("rows").uniform(size=6)
    assert member.stream("rows").uniform(0, [1, 2]).tolist() == [unit[0], 2 * unit[1]]
    assert (member.stream("rows").uniform([0, 0], 1, (3, 2)).ravel() == unit).all()
    for low, high in np.array([-100, 100], np.int8), np.array([1, 5], np.uint64):
        drawn = member.stream("rows").integers(low, high, 6)
        assert drawn.dtype == np.int64
        assert (drawn == member.stream("rows").integers(int(low), int(high), 6)).all()


def test_first_draws_are_uniform_and_unrelated_across_members_sources_and_seeds():
    """Four tests at 1e-6 each. The control, a stream against itself, must fail."""

    def digits(seed, source):
        return Stream(MemberThetas(Theta(seed), range(20_001)).keys(source)).integers(10)

    def pvalue(a, b):
        return chisquare(np.bincount(a * 10 + b, minlength=100)).pvalue

    rows = digits(1, "rows")
    assert pvalue(rows[:-1:2], rows[1::2]) > 1e-6
    assert pvalue(rows, digits(1, "ties")) > 1e-6
    assert pvalue(rows, digits(2, "rows")) > 1e-6
    assert pvalue(rows[1:], digits(2, "rows")[:-1]) > 1e-6
    assert pvalue(rows, digits(1, "rows")) < 1e-6


def test_every_path_has_its_own_numbers():
    paths = [f"{k:b}"[1:].translate({48: "L", 49: "R"}) for k in range(1, 512)]
    paths += ["L" * 70, "R" + "L" * 69, "L" * 71]  # beyond the bits of a word
    assert len({numbers(Theta(0)[0], "features", path)[0] for path in paths}) == len(paths)


@given(seeds, sources, st.integers(0, 2**40), st.integers(0, 5))
def test_redraw_changes_the_named_source_alone(seed, source, member, again):
    theta = Theta(seed)
    changed = theta.redraw(source, seed=again)
    for other in (*SOURCES, "mine"):
        is_same = numbers(changed[member], other) == numbers(theta[member], other)
        assert is_same == (other != source)
    assert changed[member] == theta[member].redraw(source, seed=again)
    assert changed == theta.redraw(source, seed=again + 1).redraw(source, seed=again) != theta


@given(seeds, sources, st.integers(1, 2**40))
def test_freeze_gives_every_member_the_draw_of_member_0(seed, source, member):
    theta = Theta(seed)
    for other in (*SOURCES, "mine"):
        expected = numbers(theta[0 if other == source else member], other)
        assert numbers(theta.freeze(source)[member], other) == expected


def test_unseeded_thetas_differ_and_record_their_entropy():
    first, second = Theta(), Theta()
    assert first != second
    assert numbers(Theta(first.seed)[0], "rows") == numbers(first[0], "rows")
    assert first.redraw("rows") != first.redraw("rows")


def test_it_is_immutable():
    theta, rows = Theta(0), np.array([1, 2])
    edited = theta.replace(1, rows=rows)
    theta.freeze("ties").redraw("rows", seed=1)
    rows[0] = 9
    assert theta == Theta(0)
    assert edited == theta.replace(1, rows=[1, 2])
    with pytest.raises(AttributeError):
        theta.seed = 1


def test_round_trips_keep_every_edit():
    theta = Theta(2**80).redraw("rows", "mine", seed=3).freeze("ties", "columns")
    theta = theta.replace(17, rows=[0, 0, 5], labels=["a", "b"], rotation=np.eye(2) / 3)
    theta = theta.replace(0, columns=[1], labels=[0.1, 2])
    for twin in (
        Theta.from_dict(json.loads(json.dumps(theta.to_dict()))),
        pickle.loads(pickle.dumps(theta)),
        copy.deepcopy(theta),
    ):
        assert twin == theta != theta.replace(17, rows=[0, 0, 6])
        assert hash(twin[17]) == hash(theta[17])
        assert numbers(twin[4], "mine") == numbers(theta[4], "mine")
        assert hand_draws(twin[17])["rotation"][0, 0] == 1 / 3


def test_slices_and_reprs():
    theta = Theta(5).redraw("rows", seed=1).freeze("ties")
    assert theta[2:7:2] == (theta[2], theta[4], theta[6])
    assert repr(theta[3]) == "Theta(5).redraw('rows', seed=1).freeze('ties')[3]"


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda t: Theta(-1), ValueError, "seed"),
        (lambda t: Theta(1.5), TypeError, "seed"),
        (lambda t: Theta(True), TypeError, "seed"),
        (lambda t: list(t), TypeError, "endless"),
        (lambda t: t[3:], ValueError, "endless"),
        (lambda t: t[-1], ValueError, "member"),
        (lambda t: t["rows"], TypeError, "member"),
        (lambda t: t.freeze(""), TypeError, "source"),
        (lambda t: t.redraw(["rows"]), TypeError, "source"),
        (lambda t: t.replace(0), TypeError, "rows"),
        (lambda t: t.replace(0, features=[1]), ValueError, "by hand"),
        (lambda t: t.replace(0, rows=[]), ValueError, "rows"),
        (lambda t: t.replace(0, rows=[-1]), ValueError, "rows"),
        (lambda t: t.replace(0, rows=[0.5]), ValueError, "rows"),
        (lambda t: t.replace(0, rows=[True, False]), ValueError, "rows"),
        (lambda t: t.replace(0, rows=[2**70]), ValueError, "rows"),
        (lambda t: t.replace(0, labels=[np.nan]), ValueError, "labels"),
        (lambda t: t.replace(0, rotation=np.ones(3)), ValueError, "matrix"),
        (lambda t: t[0].stream("rows", "LX"), ValueError, "path"),
        (lambda t: t[0].stream("rows").integers(0), ValueError, "high"),
        (lambda t: t[0].stream("rows").integers(2.5), TypeError, "whole"),
        (lambda t: t[0].stream("rows").uniform(size=-1), ValueError, "size"),
    ],
)
def test_misuse_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(Theta(0))


@pytest.mark.parametrize(
    "values",
    [
        None,
        {},
        {"seed": None},
        {"seed": 0, "froze": []},
        {"seed": 0, "frozen": "rows"},
        {"seed": 0, "redrawn": {"rows": None}},
        {"seed": 0, "replaced": [[0, "rows", [-1]]]},
    ],
)
def test_from_dict_refuses_what_to_dict_never_writes(values):
    with pytest.raises(ValueError, match="to_dict"):
        Theta.from_dict(values)


def test_at_reads_any_position_without_moving_the_stream():
    numbers, stream = Theta(1)[2].stream("rows").uniform(size=9), Theta(1)[2].stream("rows")
    assert stream.uniform() == numbers[0]
    assert stream.at([[8, 0], [3, 3]]).tolist() == numbers[[[8, 0], [3, 3]]].tolist()
    assert stream.at(5) == numbers[5] and stream.at([]).shape == (0,)
    assert stream.uniform() == numbers[1]
    with pytest.raises(TypeError, match="whole numbers"):
        stream.at([0.5])
    with pytest.raises(ValueError, match="0 or more"):
        stream.at([-1])


def test_without_a_seed_the_system_gives_a_new_one_each_time(monkeypatch):
    monkeypatch.undo()  # the suite's repeatable entropy
    assert len({Theta().seed for _ in range(20)}) == 20
