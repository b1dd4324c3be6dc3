"""How `checks.py` calls a student's answer, compares its result, and says what is wrong."""

import ast
import dis
import functools
import inspect
import linecache
import sys
import textwrap
import time
import traceback
from contextlib import contextmanager
from itertools import combinations
from numbers import Real
from pathlib import Path

import numpy as np
from scipy.stats import binom

from ensembles import Theta
from ensembles.randomizers import Draws

PATIENCE = 10  # seconds of computing, for one call of an answer
N_DRAWS = 2000
_FALSE_ALARM = 1e-10  # for each count. With up to 5,100 counts, under 1e-6 of right answers fail.
_WIDTH = 64  # characters; a narrow notebook breaks longer lines anywhere, even within a number


class NotYet(AssertionError):
    """An answer is missing or wrong."""

    def _render_traceback_(self):
        """A notebook shows this, and not the insides of the check."""
        lines = str(self).splitlines()
        return [textwrap.fill(line, _WIDTH, break_on_hyphens=False) for line in lines]


class _Endless(BaseException):
    """Stops an answer, even one that catches every Exception."""


def exercise(number):
    """Make a check that names its exercise if it fails, and says so if it passes."""

    def decorate(check):
        @functools.wraps(check)
        def run(answer):
            try:
                check(answer)
            except NotYet as failure:
                failure.args = (f"Exercise {number}, not yet: {failure}",)
                raise
            print("Right.")

        return run

    return decorate


def require(holds, hint):
    if not holds:
        raise NotYet(hint)


def shown(value):
    """Write a value as a student would type it."""
    if isinstance(value, np.ndarray) and value.size > 40:
        return f"<array of shape {value.shape}>"
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(shown, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, float):
        return f"{value:.6g}"
    is_plain = value is None or isinstance(value, Real | str | Theta)
    return repr(value) if is_plain else f"<{type(value).__name__}>"


def _call(function, arguments):
    name = function.__qualname__.rpartition("<locals>.")[2]
    return f"{name}({', '.join(map(shown, arguments))})"


def _is_blank(function):
    """Tell whether a function does nothing at all."""
    idle = "RESUME", "NOP", "LOAD_CONST", "RETURN_CONST", "RETURN_VALUE"
    return all(step.opname in idle for step in dis.get_instructions(function))


@contextmanager
def _time_limit(function):
    """Stop the student's code once it has run too long. An alarm signal would fail on Windows."""
    deadline, n_steps = time.process_time() + PATIENCE, 0

    def watch(frame, event, argument):
        nonlocal n_steps
        if frame.f_globals is not function.__globals__:
            return None
        n_steps += 1  # so that one slow line, such as a first fit, passes for no endless loop
        if n_steps % 100 == 0 and time.process_time() > deadline:
            raise _Endless
        return watch

    earlier = sys.gettrace()
    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(earlier)


def _place(function, error):
    """The deepest line of the student's code that the error passed."""
    place = ""
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_globals is function.__globals__:
            code = linecache.getline(frame.f_code.co_filename, number).strip()
            place = f"In {frame.f_code.co_name}, line {number} of its cell: {code}"
    return place


def answer(function, arguments, hint=""):
    """What the function returns. It must return something, and leave its arguments as they are."""
    own = inspect.unwrap(function)  # the student's code, perhaps behind a cache
    copies = [one.copy() if isinstance(one, np.ndarray) else one for one in arguments]

    def failure(*lines):
        return NotYet(f"{_call(function, arguments)} " + "\n".join(filter(None, lines)))

    try:
        with _time_limit(own):
            found = function(*copies)
    except _Endless as error:
        problem = f"was stopped after {PATIENCE} seconds. Does a loop never end?"
        raise failure(problem, _place(own, error), hint) from None
    except Exception as error:
        if "NoneType" in str(error):
            hint = "Something returned None. Is an exercise before this one still blank?"
        if "read-only" in str(error):
            hint = "The data is not yours to change: work on a copy."
        problem = f"raised {type(error).__name__}: {error}"
        raise failure(problem, _place(own, error), hint) from error
    if found is None or found is ...:
        if _is_blank(own):
            raise NotYet(
                f"{function.__qualname__} returns nothing. Write your code, with a return."
            )
        raise failure("returns nothing. Does it reach a return?", hint)
    for given, copy in zip(arguments, copies, strict=True):
        if copy is not given and not np.array_equal(given, copy):
            raise failure("changes an array that it is given, and the lesson needs it. Copy it.")
    return found


def _equal(found, wanted):
    found = float(found) if isinstance(found, Real) else found  # NumPy knows no Fraction
    try:
        return np.shape(found) == np.shape(wanted) and np.allclose(found, wanted)
    except (TypeError, ValueError):
        return isinstance(found, str) and found == wanted


def expect(function, arguments, wanted, hint, *mistakes):
    """Each of `mistakes` is what a typical one gives, and the hint for it."""
    found = answer(function, arguments, hint)
    if _equal(found, wanted):
        return
    packed = [wanted], "The value is right. Return it alone, and not in a tuple, list or array."
    text = str(wanted), "That is text. Return the value itself."
    hint = next((own for value, own in (*mistakes, packed, text) if _equal(found, value)), hint)
    call = _call(function, arguments)
    raise NotYet(f"{call} gives {shown(found)}, and not {shown(wanted)}.\n{hint}")


def expect_all(name, function, hint):
    cases = ast.literal_eval(Path(__file__).with_name("cases.txt").read_text("utf-8"))
    for arguments, wanted in cases[name]:
        arrays = [np.array(one) if isinstance(one, list) else one for one in arguments]
        expect(function, arrays, wanted, hint)


def draws(function, source, arguments, size, hint, n_draws=3):
    """A row of `size` whole numbers for each of some streams, from `arguments(stream)`."""

    def draw(member):
        given = arguments(Theta(7)[member].stream(source))
        found = answer(function, given, hint)
        found = getattr(found, source) if isinstance(found, Draws) else found
        values = np.asarray(found)
        if problem := _fault_of(values, source, size, hint):
            raise NotYet(f"{_call(function, given)} gives {shown(found)}.\n{problem}")
        return values.astype(int)

    drawn = np.array([draw(member) for member in range(n_draws)])
    is_same = all(np.array_equal(draw(member), drawn[member]) for member in range(3))
    require(is_same, "One stream gave two draws. Take all chance from the stream.")
    return drawn


def _fault_of(values, source, size, hint):
    """Say why a fit could not use these rows or labels, if so."""
    if values.dtype == bool and source == "rows":
        return "That is a mask. np.flatnonzero(mask) gives the numbers of its rows."
    if values.dtype.kind == "f":
        return f"Those are floats, and {source} are whole numbers. Use .astype(int)."
    if values.dtype.kind not in "biu" or values.ndim != 1:
        return "Return a flat list or array of whole numbers."
    return f"That is {len(values)} numbers, and not {size}. {hint}" if len(values) != size else ""


def require_chance(count, n_tries, chance, what, hint):
    """Refuse a count that so many tries with this chance would next to never give."""
    low, high = _usual(n_tries, chance)
    if not low <= count <= high:
        raise NotYet(f"{what} {count / n_tries:.1%} of the time, and not {chance:.1%}.\n{hint}")


@functools.cache
def _usual(n_tries, chance):
    return binom.interval(1 - _FALSE_ALARM, n_tries, chance)


def require_fair(is_chosen, one, both, verb, hint):
    """Each row must be chosen with the chance `one`, and each two with the chance `both`.

    `is_chosen` has a line for each draw, and a column for each row of the data.
    """
    is_varied = (is_chosen != is_chosen[0]).any()
    require(is_varied, f"All streams gave the same draw. {hint}")
    together = is_chosen.T.astype(float) @ is_chosen
    rows = np.argsort(-np.abs(together.diagonal() / len(is_chosen) - one))  # the worst first
    for row in rows:
        require_chance(together[row, row], len(is_chosen), one, f"Row {row} is {verb}", hint)
    for a, b in combinations(range(len(rows)), 2):
        what = f"Rows {a} and {b} are {verb} together"
        require_chance(together[a, b], len(is_chosen), both, what, hint)
