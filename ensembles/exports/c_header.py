"""The tables as a C header. Each step below adds its templates, their values and their arrays."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.checks import LIMIT
from ..base.our_stats import stats
from ..data.schema import Schema
from ..data.targets import Targets
from ..forest.forest import offsets
from ..model.model import COMPRESSED, checked_rule
from .inputs import TIME_UNITS, compared_type
from .source import (
    Exported,
    bits_of,
    c_type,
    filled,
    in_comment,
    lines_of,
    prefix_of,
    stored,
    table_function,
    utf8,
)
from .tables import OF_AXES, OF_SETS, FlatForest, Outliers

_MOST_STEPS = 2**16 - 1  # in a fixed-point term

# Bytes of code for each part, with room to spare, from gcc 12 at -Os.
_CODE = {"trees": 200, "missing": 60, "floats": 80, "sets": 160, "axes": 400}
_CODE |= {"weights": 24, "shares": 120, "decision": 500, "float codes": 900}
_CODE |= {"adding": 1800, "dividing": 4600, "doubles": 8000}  # its library for doubles


@dataclass
class _Header:
    prefix: str
    templates: list[str] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    max_error: float = 0.0
    text_bytes: int = 0

    def add(self, template: str, arrays: dict[str, Array] | None = None, **values: Any) -> None:
        self.templates.append(f"{template}.h")
        self.arrays |= {name: stored(array) for name, array in (arrays or {}).items()}
        self.values |= values


def c_header(tables: FlatForest, file_name: str, rule: Any, layout: str) -> Exported:
    header, schema = _Header(prefix_of(file_name)), tables.model.schema
    _add_input(header, tables)
    _add_names(header, tables)
    if tables.n_axes:
        header.add("axes", {name: tables.arrays[name] for name in OF_AXES}, limit=bits_of(LIMIT))
    if tables.n_sets:
        header.add("sets", {name: tables.arrays[name] for name in OF_SETS})
    if layout == "table":
        _add_table(header, tables)
    else:
        _add_code(header, tables)
    _add_answers(header, tables, rule)

    prefix, arrays = header.prefix, header.arrays
    is_float = tables.input.kind == "f"
    has_doubles = "exact_sums.h" in header.templates or tables.n_axes > 0 or "risk" in arrays
    needs_doubles = has_doubles or (is_float and compared_type(tables.model, tables.input) == "f8")
    table_bytes = sum(array.nbytes for array in arrays.values()) + header.text_bytes
    values = header.values | {
        "p": prefix,
        "P": prefix.upper(),
        "method": tables.method,
        "n_features": schema.n_features,
        "n_trees": tables.model.size,
        "columns": "\n".join(
            f" *   x[{j}] {in_comment(schema.name(j))}{_column_note(schema, j, prefix)}"
            for j in range(schema.n_features)
        ),
        "max_error": repr(header.max_error),
        "needs_doubles": int(needs_doubles),
        "needs_strict_math": int(has_doubles or (is_float and tables.missing)),
        "longest_table": max(tables.n_splits + tables.n_answers, *map(len, arrays.values())),
        "flash_bytes": table_bytes,
        "tables": "\n\n".join(table_function(prefix, *pair) for pair in arrays.items()),
    }
    templates = ["opening.h", *(["doubles.h"] if has_doubles else []), *header.templates]
    # Two models under one prefix must clash, not hide each other.
    digest = hashlib.sha256(repr((templates, values)).encode()).hexdigest()[:12].upper()
    source = filled("c", [*templates, "closing.h"], **values, digest=digest)
    return Exported(tables, source, table_bytes, header.max_error)


def _column_note(schema: Schema, column: int, prefix: str) -> str:
    """Return what to pass, if it is not the number itself."""
    if column in schema.categories:
        first = [f", such as 0 for {in_comment(name)}" for name in schema.categories[column][:1]]
        return f": a code from {prefix}_category{''.join(first)}"
    return f": {TIME_UNITS[schema.times[column]]}" if column in schema.times else ""


def _add_input(header: _Header, tables: FlatForest) -> None:
    kind = compared_type(tables.model, tables.input)
    header.values |= {"input": c_type(tables.input), "missing": int(tables.missing)}
    if kind.kind == "f":
        header.add(
            "floats",
            compared=c_type(kind),
            bits=8 * kind.itemsize,
            value=f"int{8 * kind.itemsize}_t",
            infinity=bits_of(np.inf, kind),
            nan=bits_of(np.nan, kind),
            missing_numbers=_missing_floats(header.prefix, tables, kind),
        )
    else:
        # The value of a set is 0 or 1, which must not look missing either.
        sizes = [max(len(known), 2) for known in tables.model.schema.categories.values()]
        header.add(
            "integers",
            value=c_type(kind),
            lowest=np.iinfo(kind).min,
            highest=np.iinfo(kind).max,
            n_codes=max(sizes, default=0),
            missing_numbers=_missing_integer(header.prefix, tables, max(sizes, default=0)),
        )


def _missing_floats(prefix: str, tables: FlatForest, kind: np.dtype) -> str:
    """Write the lines that read as NaN each number that stands for a missing value."""
    schema, lines = tables.model.schema, ""
    others = sorted({*schema.categories, *schema.times})
    for number in tables.missing_numbers:
        bits = bits_of(tables.input.type(number), kind)
        value = f"{prefix}_bits_(x[feature])"
        if number == 0:  # of either sign
            bits, value = 0, f"({value} & INT{8 * kind.itemsize}_MAX)"
        test = " && ".join([f"{value} == {bits}", *(f"feature != {j}" for j in others)])
        lines += f"    if ({test}) /* {number:g} is missing */\n"
        lines += f"        return {bits_of(np.nan, kind)};\n"
    return lines


def _missing_integer(prefix: str, tables: FlatForest, n_codes: int) -> str:
    """Write the line that defines the fit's number for a missing value, if it had one."""
    numbers = [int(number) for number in tables.missing_numbers]
    if len(numbers) > 1 or any(0 <= number < n_codes for number in numbers):
        raise ValueError(
            f"a header for {tables.input} has one value for missing, which is no category's code, "
            f"but the fit had {numbers}: export for float32, or without missing values"
        )
    return "".join(f"#define {prefix.upper()}_MISSING ({n}) /* as at the fit */\n" for n in numbers)


def _add_names(header: _Header, tables: FlatForest) -> None:
    schema = tables.model.schema
    classes = () if tables.classes is None else tables.classes
    names = [utf8(name) for name in (*schema.all_names, *classes)]
    by_feature = [schema.categories.get(j, ()) for j in range(schema.n_features)]
    texts = names + [utf8(category) for categories in by_feature for category in categories]
    joined = b"\0".join(texts) + b"\0"
    header.text_bytes = len(joined)
    arrays = {
        "text_start": offsets(np.array([len(text) + 1 for text in texts])),
        "category_start": len(names) + offsets(np.array([len(known) for known in by_feature])),
    }
    header.add(
        "names", arrays, texts=lines_of(map(str, joined), 8), longest_name=max(map(len, names))
    )


def _thresholds(tables: FlatForest) -> Array:
    """Turn the thresholds into the integers that the header compares."""
    kind, thresholds = compared_type(tables.model, tables.input), tables.arrays["threshold"]
    if kind.kind == "f":
        return bits_of(thresholds, kind)
    return np.minimum(thresholds, np.iinfo(kind).max).astype(kind)


def _add_table(header: _Header, tables: FlatForest) -> None:
    arrays, values = table_layout(header.prefix, header.prefix, tables)
    header.add("table", arrays, **values)
    header.add("each_tree")


def table_layout(p: str, own: str, tables: FlatForest) -> tuple[dict[str, Array], dict[str, Any]]:
    """Return the arrays of the splits, and the template's values. Their names start with `own`."""
    n_splits, n_answers = tables.n_splits, tables.n_answers
    n_rows = max(n_splits, 1)  # of the stored tables
    arrays = {
        "root": tables.arrays["root"].astype(np.int64) + (n_rows - n_splits),
        "feature": tables.arrays["feature"],
        "threshold": _thresholds(tables),
    }
    # A link counts from its own split, so it grows with one tree and not with the forest.
    for side in "left", "right":
        child = tables.arrays[side].astype(np.int64)
        skipped = child - np.arange(n_splits) - 1
        arrays[side] = np.where(child >= n_splits, child - n_splits, n_answers + skipped)
    goes_right = "0"
    if tables.missing:
        arrays["missing_right"] = np.packbits(tables.arrays["missing_right"], bitorder="little")
        goes_right = f"{own}_missing_right_(split / 8) >> split % 8 & 1"

    value, n_features = f"{p}_read_(x, feature)", tables.model.schema.n_features
    if tables.n_axes:
        value = f"feature >= {n_features} ? {p}_axis_(x, feature - {n_features}) : {value}"
    if tables.n_sets:
        first = tables.first_set
        value = f"feature >= {first} ? {p}_set_(x, feature - {first}) : {value}"
    sizes = {"n_splits_or_one": n_rows, "n_answers": n_answers}
    return arrays, sizes | {"t": own, "feature_value": value, "missing_goes_right": goes_right}


def _add_code(header: _Header, tables: FlatForest) -> None:
    """Write the trees as jumps, since compilers limit how deep nested blocks may go."""
    p, n_splits, n_features = header.prefix, tables.n_splits, tables.model.schema.n_features
    features, lefts, rights, missing_right, roots = (
        tables.arrays[name].tolist()
        for name in ("feature", "left", "right", "missing_right", "root")
    )
    thresholds, first_set = _thresholds(tables).tolist(), tables.first_set

    def value(feature: int) -> str:
        if feature >= first_set:
            return f"{p}_set_(x, {feature - first_set})"
        if feature >= n_features:
            return f"{p}_axis_(x, {feature - n_features})"
        return f"{p}_read_(x, {feature})"

    def jump(node: int) -> str:
        return f"goto split_{node};" if node < n_splits else f"return {node - n_splits};"

    functions = []
    for tree, root in enumerate(roots):
        lines = [] if root < n_splits else ["    (void)x;"]
        waiting = [root]
        while waiting:
            node = waiting.pop()
            if node != root:
                lines.append(f"split_{node}:")
            while node < n_splits:
                test = f"{value(features[node])}, {thresholds[node]}, {missing_right[node]}"
                lines.append(f"    if ({p}_right_({test})) {jump(rights[node])}")
                if rights[node] < n_splits:
                    waiting.append(rights[node])
                node = lefts[node]
            lines.append(f"    {jump(node)}")
        signature = f"size_t {p}_tree_{tree}_(const {c_type(tables.input)} *x)"
        functions.append("\n".join([f"{p.upper()}_FUNCTION_ {signature}", "{", *lines, "}"]))
    trees = range(len(roots))
    header.add(
        "code",
        trees="\n\n".join(functions),
        cases="\n".join(f"    case {tree}: return {p}_tree_{tree}_(x);" for tree in trees),
        calls="\n".join(f"    add(totals, {p}_tree_{tree}_(x)); \\" for tree in trees),
    )


def _add_answers(header: _Header, tables: FlatForest, rule: Any) -> None:
    if tables.classes is None:
        if rule is not None:
            raise ValueError("only a classifier has a vote to stop early: leave out rule")
        _add_sums(header, tables, "answer_value")
        header.add("regressor", mean="predict" if tables.outliers is None else "path_length")
        if tables.outliers is not None:
            _add_outliers(header, tables, tables.outliers)
        return
    p, arrays, n_classes = header.prefix, tables.arrays, len(tables.classes)
    vote = "answer" if tables.only_counts else f"{p}_answer_vote_(answer)"
    header.add("votes", n_classes=n_classes, vote=vote)
    if rule is not None or "least_clear" in arrays:
        _add_stopping(header, tables, n_classes, rule)
    if tables.only_counts:
        header.add("hard")
    else:
        _add_sums(header, tables, "share")
        if tables.model.origin == COMPRESSED:
            header.add("weights")
        else:
            header.add("shares", {name: arrays[name] for name in ("answer_start", "share_class")})
        header.add("soft", {"answer_vote": arrays["answer_vote"]})

    # Where the plain shares, or their winner, are not the answer, they get private names.
    header.values |= {"shares": "predict_proba", "likeliest": "predict"}
    if {"calibration", "cost"} & arrays.keys():
        _add_probabilities(header, arrays, n_classes)
    if not tables.decides_by_shares:
        costs = lines_of(map(repr, arrays.get("cost", np.ones(n_classes)).tolist()), 8)
        header.add("decision", likeliest="likeliest_", costs=costs)
    elif tables.votes is not None and "table.h" in header.templates:
        own, values = table_layout(p, f"{p}_lone", tables.votes)
        tree = filled("c", ["table.h"], p=p, P=p.upper(), input=header.values["input"], **values)
        named = {f"lone_{name}": array for name, array in own.items()}
        header.add("lone_tree", named, lone_tree=tree.decode(), likeliest="likeliest_")


def _add_probabilities(header: _Header, arrays: dict[str, Array], n_classes: int) -> None:
    calibrate = ""
    if "calibration" in arrays:
        header.add("calibration", {"calibration": arrays["calibration"]})
        calibrate = f"\n    {header.prefix}_calibrate_(shares);"
        # An error in a share grows by at most the steepest relative slope of a weight.
        weights = arrays["calibration"].reshape(n_classes, -1).astype(float)
        slopes = np.abs(np.diff(weights)) / np.diff(np.linspace(0, 1, weights.shape[1]) ** 2)
        steepest = (slopes / np.minimum(weights[:, 1:], weights[:, :-1])).max()
        header.max_error = min(1.0, header.max_error * float(steepest))
    header.add("probabilities", shares="shares_", calibrate=calibrate)


def adds_doubles(tables: FlatForest) -> bool:
    """Tell whether sums of leaves are doubles. A compressed classifier's are whole numbers."""
    has_weights = tables.classes is not None and tables.model.origin == COMPRESSED
    return tables.input.kind == "f" and not has_weights


def _add_sums(header: _Header, tables: FlatForest, name: str) -> None:
    """Add doubles as the library does, or for integers the nearest of 2**16 even steps."""
    terms, n_trees = tables.arrays[name], tables.model.size
    if adds_doubles(tables):
        header.add("exact_sums", {name: terms})
        return
    # A class that a leaf lacks has the share 0. A step that is a power of two divides exactly.
    low, high = (0.0 if name == "share" else float(terms.min())), float(terms.max())
    largest = max(abs(low), abs(high))
    least_step = max((high - low) / (_MOST_STEPS - 1), math.ulp(largest), 2.0**-1000)
    step = 2.0 ** math.ceil(math.log2(least_step))
    while step < high - low and not (terms / (2 * step) % 1).any():
        step *= 2  # as for a compressed model's leaves, which then fit a byte
    offset = round(low / step) * step
    steps = np.rint(terms / step) - offset / step
    rounding = (n_trees + 4) * math.ulp(largest)  # of the library's sum, and of our mean
    error = float(np.abs(offset + step * steps - terms).max())
    is_exact = error == 0 and n_trees * largest < 2**53 * step
    header.max_error = 0.0 if is_exact else error + rounding
    header.add(
        "fixed_sums",
        {name: steps.astype(np.uint16)},
        offset=offset,
        step=step,
        sum="uint32_t" if n_trees * _MOST_STEPS < 2**32 else "uint64_t",
    )


def _add_outliers(header: _Header, tables: FlatForest, outliers: Outliers) -> None:
    p, least = header.prefix, outliers.normal_length
    if tables.input.kind == "f":
        is_outlier = f"{p}_path_length(x) < {p}_double_({bits_of(least)})"
    else:
        # Training rows often lie at the very limit, where the error must not make them outliers.
        steps = (least - header.max_error - header.values["offset"]) / header.values["step"]
        least_sum = math.floor(min(max(steps, 0), _MOST_STEPS) * tables.model.size)
        is_outlier = f"{p}_exceeds_({least_sum}u, {p}_path_length_sum(x))"
    typical = outliers.typical_length
    header.add("outliers", is_outlier=is_outlier, typical_length=typical, normal_length=least)


def _add_stopping(header: _Header, tables: FlatForest, n_classes: int, rule: Any) -> None:
    tables.model.require_independent("early stopping")
    n_trees = tables.model.size
    one_output = replace(tables.model, targets=Targets(1, (np.arange(n_classes),)))
    rule = stats.stopping_rule(n_trees, n_classes) if rule is None else rule
    *_, needed, risk, limit = checked_rule(rule, one_output)
    if not np.isfinite([limit, risk.sum()]).all():
        raise ValueError("the rule has a risk that is not finite: make it with stats.stopping_rule")
    arrays = {
        "least_clear": tables.arrays["least_clear"],
        "needed": needed[: n_trees // 2 + 1].clip(0, n_trees + 1),
    }
    if risk.size:
        if tables.input.kind != "f":
            raise ValueError(
                f"this rule adds risks in floating point, which a header for {tables.input} does "
                'without: make it with the method "anytime" or "certain"'
            )
        arrays["risk"] = risk.ravel()
    header.add(
        "stopping",
        arrays,
        alpha=repr(tables.alpha),
        confidence=repr(float(rule.confidence)),
        risk_width=risk.shape[1],
        risk_limit=bits_of(limit),
    )


def flash_bytes(tables: FlatForest) -> int:
    """Bound the flash that a header's prediction links on a Cortex-M0, in the layout "table"."""
    tables = tables.votes or tables
    header = _Header("model")
    _add_table(header, tables)
    arrays, code = header.arrays, _CODE["trees"] + _CODE["missing"] * tables.missing
    if compared_type(tables.model, tables.input).kind == "f":
        code += _CODE["floats"] + _CODE["float codes"] * bool(tables.n_sets)
    names = [*OF_SETS * bool(tables.n_sets), *OF_AXES * bool(tables.n_axes)]
    code += _CODE["sets"] * bool(tables.n_sets) + _CODE["axes"] * bool(tables.n_axes)
    if not tables.only_counts:
        _add_sums(header, tables, "answer_value" if tables.classes is None else "share")
        if tables.classes is not None:
            is_weighted = tables.model.origin == COMPRESSED
            names += ["answer_vote"] if is_weighted else ["answer_start", "share_class"]
            code += _CODE["weights" if is_weighted else "shares"]
    if not tables.decides_by_shares:
        names += ["calibration"] * ("calibration" in tables.arrays)
        code += _CODE["decision"] + 8 * tables.model.targets.n_out_columns
    if tables.n_axes or not tables.decides_by_shares:
        code += _CODE["doubles"]
    elif "exact_sums.h" in header.templates:
        only_adds = tables.classes is None and not tables.model.recipe.isolates
        code += _CODE["adding" if only_adds else "dividing"]
    arrays |= {name: stored(tables.arrays[name]) for name in names}
    return code + sum(array.nbytes + array.itemsize - 1 for array in arrays.values())
