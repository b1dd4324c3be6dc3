"""One table, saved in many ways, gives one model."""

import datetime
import decimal
import itertools

import numpy as np
import pandas as pd
import pytest

import ensembles

N = 60
RANDOM = np.random.default_rng(0)
DAYS = pd.Timestamp("2021-01-13") + pd.to_timedelta(RANDOM.integers(400, size=N), "D")
SALES = pd.DataFrame(
    {
        "shop": RANDOM.choice(["north", "south", "Köln"], N),
        "day": DAYS,
        "price": RANDOM.uniform(5, 3000, N).round(2),
        "sold": RANDOM.uniform(1, 90, N).round(1),
    }
)
NUMBERS = {
    "typed": lambda x: x,
    "point": "{:.2f}".format,
    "grouped": "{:,.2f}".format,
    "comma": lambda x: f"{x:.2f}".replace(".", ","),
}


def predicted(run, name):
    assert run(f"fit {name} --out m.npz --trees 5").status == 0
    return [row["prediction"] for row in run(f"predict m.npz {name}").rows]


@pytest.mark.parametrize("kind", [",", ";", "\t", "workbook"])
def test_spellings_titles_totals_and_empty_rows_change_no_prediction(run, kind):
    SALES.to_csv("clean.csv", index=False)
    expected = predicted(run, "clean.csv")
    forms = itertools.cycle([None, "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %b %Y", "%d.%m.%Y"])
    for number, form in zip([*NUMBERS.values()] * 2, forms, strict=False):
        rows = [
            [shop, day.strftime(form) if form else day, number(price), number(sold)]
            for shop, day, price, sold in SALES.itertuples(index=False)
        ]
        total = ["Total", None, number(SALES.price.sum()), number(SALES.sold.sum())]
        rows = [
            ["Sales by shop"],
            [],
            list(SALES),
            *rows[:20],
            [],
            *rows[20:],
            total,
            [],
            ["Draft"],
        ]
        frame, name = (
            pd.DataFrame([[*row, *[None] * 4][:4] for row in rows]),
            "t.xlsx" if kind == "workbook" else "t.csv",
        )
        if kind == "workbook":
            frame.to_excel(name, header=False, index=False)
        else:
            frame.to_csv(name, sep=kind, header=False, index=False)
        assert predicted(run, name) == expected


def test_a_frame_gives_the_same_model_from_python_and_as_parquet(run):
    def some(*values):
        return [values[k] for k in RANDOM.integers(len(values), size=N)]

    X = pd.DataFrame(
        {
            "float": some(1.5, np.nan, 2.25, 7.0),
            "float32": np.float32(some(0.1, 0.2, 0.7)),
            "int": some(1, 5, 2**40),
            "nullable": pd.array(some(1, None, 3), "Int64"),
            "bool": some(True, False),
            "maybe": pd.array(some(True, None, False), "boolean"),
            "decimal": some(decimal.Decimal("1.10"), decimal.Decimal("2.50")),
            "text": some("NA", "b ", "b", "", None),
            "digits": some("1", "2.5", "n/a"),
            "codes": some("007", "12"),
            "iso": some("2024-01-05", "2023-07-01"),
            "category": pd.Categorical(some("x", "y", "z", None)),
            "numbered": pd.Categorical(some(10, 3, 7)),
            "ordered": pd.Categorical(some("low", "high"), ["low", "mid", "high"], ordered=True),
            "moment": DAYS + pd.to_timedelta(RANDOM.integers(10**9, size=N), "us"),
            "zoned": DAYS.tz_localize("Europe/Paris"),
            "date": DAYS.date,
            "month": DAYS.to_period("M"),
            "clock": some(datetime.time(9, 30), datetime.time(18), None),
            "wait": pd.to_timedelta(some(5, 90_000, None), "s"),
            "nothing": None,
        },
        index=pd.Index(some(3, 4, 5), name="batch"),
    )
    y = RANDOM.normal(size=N)
    X.assign(y=y).to_parquet("t.parquet")
    assert run("fit t.parquet --out m.npz --trees 20").status == 0
    ours, shells = (
        ensembles.RandomForestRegressor(20, random_state=0).fit(X, y),
        ensembles.load("m.npz"),
    )
    assert shells.categories_ == ours.categories_
    np.testing.assert_array_equal(shells.encode(X), ours.encode(X))
    assert shells.fingerprint() == ours.fingerprint()
    answers = [float(row["prediction"]) for row in run("predict m.npz t.parquet").rows]
    assert answers == ours.predict(X).tolist()


def test_durations_and_times_of_day_can_be_predicted_from_text(run):
    waits = pd.to_timedelta(np.arange(N) * 2, "h")
    frame = pd.DataFrame({"wait": waits, "at": (DAYS + waits).time, "y": np.arange(N) + 0.5})
    frame.to_parquet("t.parquet")
    frame.to_csv("t.csv", index=False)
    assert predicted(run, "t.parquet") == predicted(run, "t.csv")
