"""The tables as a C header. Each step below adds its templates, their values and their arrays."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.checks import LIMIT
from ..data.schema import Schema
from ..forest.forest import offsets
from .c_answers import Header, add_answers
from .inputs import TIME_UNITS, compared_type, numeric_categories, passed_numbers
from .source import (
    Exported,
    bits_of,
    c_type,
    filled,
    in_comment,
    lines_of,
    prefix_of,
    table_function,
    utf8,
)
from .tables import OF_AXES, OF_SETS, FlatForest


def c_header(tables: FlatForest, file_name: str, rule: Any, layout: str) -> Exported:
    header, schema = Header(prefix_of(file_name)), tables.model.schema
    _add_input(header, tables)
    add_cells(header, tables)
    _add_names(header, tables)
    if tables.n_axes:
        header.add("axes", {name: tables.arrays[name] for name in OF_AXES}, limit=bits_of(LIMIT))
    if tables.n_sets:
        header.add("sets", {name: tables.arrays[name] for name in OF_SETS})
    if layout == "table":
        add_table(header, tables)
    else:
        _add_code(header, tables)
    add_answers(header, tables, rule)
    if tables.votes is not None and layout == "table" and "majority.h" not in header.templates:
        _add_lone_tree(header, tables.votes)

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
        "narrow_max_error": repr(header.max_error + header.narrow_error),
        "needs_doubles": int(needs_doubles or not header.fits_floats),
        "instead_of_doubles": "export it for integers, or for float32 with hard votes"
        if needs_doubles
        else "its targets or costs are too large or too small for a float, so rescale them",
        "largest_array": max(header.text_bytes, *(array.nbytes for array in arrays.values())),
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
    if column in numeric_categories(schema):
        return f": a category that is a number, such as {schema.categories[column][0]:g}"
    if column in schema.categories:
        first = [f", such as 0 for {in_comment(name)}" for name in schema.categories[column][:1]]
        return f": a code from {prefix}_category{''.join(first)}"
    return f": {TIME_UNITS[schema.times[column]]}" if column in schema.times else ""


def _add_input(header: Header, tables: FlatForest) -> None:
    schema, kind = tables.model.schema, compared_type(tables.model, tables.input)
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
        sizes = [max(schema.n_levels(j), 2) for j in schema.categories]
        header.add(
            "integers",
            value=c_type(kind),
            lowest=np.iinfo(kind).min,
            highest=np.iinfo(kind).max,
            n_codes=max(sizes, default=0),
            missing_integer=_missing_integer(header.prefix, tables, max(sizes, default=0)),
            missing_numbers="",
        )


def add_cells(header: Header, tables: FlatForest) -> None:
    """Add how a value is read: as it is, or by way of a sorted table of numeric categories."""
    schema, kind = tables.model.schema, compared_type(tables.model, tables.input)
    sizes, values, codes = np.zeros(schema.n_features, int), [], []
    for j, numbers in sorted(passed_numbers(schema, tables.input).items()):
        own = np.arange(len(numbers))
        if kind.kind == "f":  # they are compared by their bits, and 0 has two
            own = np.append(own, own[numbers == 0])
            numbers = bits_of(np.append(numbers, -numbers[numbers == 0]), kind)
        order = np.argsort(numbers)
        sizes[j] = len(order)
        values.append(numbers[order])
        codes.append(own[order])
    others = {j: len(schema.categories[j]) for j in schema.with_other}
    lines = (f"    if (feature == {j})\n        return {code};\n" for j, code in others.items())
    header.add("other", other_codes="".join(lines))
    if values:
        arrays = {"number": np.concatenate(values), "number_code": np.concatenate(codes)}
        header.add("numbers", arrays | {"number_start": offsets(sizes)})
    else:
        header.add("cells")
    header.add("read")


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


def _add_names(header: Header, tables: FlatForest) -> None:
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
    # A file's empty cell is missing. In Python, empty text is a category like any other.
    header.values["is_given"] = " && length > 0" if schema.spelling else ""
    header.add(
        "names", arrays, texts=lines_of(map(str, joined), 8), longest_name=max(map(len, names))
    )


def _thresholds(tables: FlatForest) -> Array:
    """Turn the thresholds into the integers that the header compares."""
    kind, thresholds = compared_type(tables.model, tables.input), tables.arrays["threshold"]
    if kind.kind == "f":
        return bits_of(thresholds, kind)
    return np.minimum(thresholds, np.iinfo(kind).max).astype(kind)


def add_table(header: Header, tables: FlatForest) -> None:
    arrays, values = _table_layout(header.prefix, header.prefix, tables)
    header.add("table", arrays, **values)
    header.add("each_tree")


def _add_lone_tree(header: Header, votes: FlatForest) -> None:
    p = header.prefix
    own, values = _table_layout(p, f"{p}_lone", votes)
    tree = filled("c", ["table.h"], p=p, P=p.upper(), input=header.values["input"], **values)
    named = {f"lone_{name}": array for name, array in own.items()}
    header.add("lone_tree", named, lone_tree=tree.decode(), likeliest="likeliest_")


def _table_layout(p: str, own: str, tables: FlatForest) -> tuple[dict[str, Array], dict[str, Any]]:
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


def _add_code(header: Header, tables: FlatForest) -> None:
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
