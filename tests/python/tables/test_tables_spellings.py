"""Numbers and times held as text give the table of the clean column."""

import datetime as dt
import io
import pickle

import boscage
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from boscage import BoscageRegressor
from boscage._tables.columns.spelled import evidence
from boscage._tables.schema import Schema
from numpy.testing import assert_allclose, assert_array_equal
from table_forms import cells, encoded, onnx_predictions

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
AMOUNTS = (RNG.lognormal(5, 4, 1500) * RNG.choice([-1, 1, 1], 1500)).round(2)
TIMES = pd.Timestamp("1995") + pd.to_timedelta(RNG.integers(10**9, size=1500), "s")


def swapped(text, point=",", thousands="."):
    return text.translate(str.maketrans(".,", point + thousands))


def assert_reads_as(texts, clean):
    expected = cells(Schema.learn({"c": clean})[1])
    for form in dict, pd.DataFrame, pl.DataFrame, pa.table:
        schema, table = Schema.learn(form({"c": list(texts)}))
        assert_array_equal(cells(table), expected)
    schema = pickle.loads(pickle.dumps(schema))
    assert_array_equal(encoded(schema, {"c": list(texts)[:100]}), expected[:100])
    assert_array_equal(cells(schema.table({"c": clean})), expected)
    return schema.columns[0]


NUMBERS = {
    "plain": str,
    "padded": "{:12.2f} ".format,
    "exponent": "{:.16E}".format,
    "thousands": "{:+,.2f}".format,
    "dollars": "${:,.2f}".format,
    "sign first": lambda v: f"{'-' * (v < 0)}£{abs(v):,.2f}",
    "accounts": lambda v: f"(${-v:,.2f})" if v < 0 else f"${v:,.2f} ",
    "sign last": lambda v: f"{abs(v):.2f}{'-' * (v < 0)}",
    "decimal comma": lambda v: swapped(str(v)),
    "euros": lambda v: swapped(f"{v:,.2f} €"),
    "narrow spaces": lambda v: swapped(f"{v:,.2f}", ",", "\u202f").replace("-", "\u2212"),
    "francs": lambda v: swapped(f"CHF {v:,.2f}", ".", "'"),
    "percent": "{}%".format,
    "unit": "{} kg".format,
    "unit in any case": lambda v: f"{v}{'KG' if v > 99 else 'kg'}",
    "full width": lambda v: "".join(chr(ord(character) + 0xFEE0) for character in str(v)),
    "area": "{} m²".format,
}


@pytest.mark.parametrize("spelling", NUMBERS)
def test_numbers(spelling):
    texts = ["?", None, " N/A", *map(NUMBERS[spelling], AMOUNTS.tolist())]
    assert_reads_as(texts, [None] * 3 + AMOUNTS.tolist())


@pytest.mark.parametrize(
    ("texts", "clean"),
    [
        (["1", "2", "?"], [1, 2, None]),
        (["-1", "2", "inf"], [-1, 2, np.inf]),
        (["1,234", "1,234,567", "1,23,456"], [1234, 1234567, 123456]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["$1,234", "5"], [1234, 5]),
        (["1 year", "2 years"], [1, 2]),
        ([f"{v:,}" for v in range(900, 9000, 50)], range(900, 9000, 50)),
        ([swapped(f"{v / 1000:.3f}") for v in range(0, 9000, 10)], [v / 1000 for v in range(0, 9000, 10)]),
    ],
)
def test_what_the_other_values_settle(texts, clean):
    assert_reads_as(texts, list(clean))


def test_numbers_among_objects():
    assert_array_equal(cells(Schema.learn({"c": [1.5, "?", "2,5", 3]})[1]).T, [[1.5, np.nan, 2.5, 3]])


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y", "%y/%m/%d"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y:%H:%M:%S", "%Y-%m", "%b %Y"),
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y%m%dT%H%M%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y, %I %p"),
    ],
)
def test_dates(pattern):
    texts = TIMES.strftime(pattern).tolist()
    clean = [dt.datetime.strptime(text, pattern) for text in texts]
    assert_reads_as(["", *texts], [None, *clean])


def test_dates_without_padding_and_far_away():
    days = [dt.date(9999, 12, 31), dt.date(1, 1, 1), *TIMES.date]
    assert_reads_as([f"{day.month}/{day.day}/{day.year:04}" for day in days], days)
    assert_reads_as([f"{day.day}.{day.month}.{day:%y}" for day in days[2:]], days[2:])


def test_two_digit_years_of_birth():
    days = pd.date_range("1931", "2006", freq="20D")
    assert_reads_as(days.strftime("%m/%d/%y"), days)


@pytest.mark.parametrize(
    ("zone", "name"), [("UTC", "UTC"), ("America/New_York", "-05:00"), ("Asia/Kolkata", "+05:30")]
)
def test_zoned_times(zone, name):
    times = (TIMES + pd.Timedelta(123456, "us")).tz_localize("UTC").tz_convert(zone)
    assert assert_reads_as([time.isoformat().replace("+00:00", "Z") for time in times], times).zone == name


def test_times_of_day_and_durations():
    assert_reads_as(TIMES.strftime("%H:%M"), TIMES.floor("min").time)
    assert_reads_as(TIMES.strftime("%I:%M:%S %p"), TIMES.time)
    spans = (TIMES - TIMES[0]) // 1000
    assert_reads_as([str(span) for span in spans], spans)
    assert_reads_as([span.isoformat() for span in spans], spans)
    assert_reads_as(["2h 50m", "19h", "1 hr 5 min"], pd.to_timedelta([170, 1140, 65], "min"))
    assert_reads_as(["1:02:03", "26:00:00"], pd.to_timedelta([3723, 93600], "s"))


PRICES = [f"{price / 4}" for price in range(-20, 80)]
DAYS = TIMES.strftime("%d/%m/%Y").tolist()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/02/2021", "03/04/2021"], "day and month in '01/02/2021' is ambiguous.*format="),
        ([*DAYS, "12/25/2020"], "day and month"),
        ([*DAYS, *TIMES.strftime("%m/%d/%Y")], "day and month"),
        (pd.date_range("1901", "2001", freq="99D").strftime("%d %b %y").tolist(), "century"),
        (["1,234", "12,500"], "'1,234' may part thousands or decimals.*thousands="),
        (["1.234 €", "12.500 €"], "thousands or decimals"),
        (["1,5", "1.5", "1,234"], "thousands or decimals"),
        ([*PRICES, "<5"], "except for '<5'"),
        ([*PRICES, "1.2k"], "except for '1.2k'"),
        ([*(f"{price} kg" for price in PRICES), "3 lb"], "except for '3 lb'"),
        ([*DAYS, "31/02/2021"], "'31/02/2021'"),
    ],
)
def test_what_is_ambiguous_or_unreadable_is_refused(texts, message):
    with pytest.raises(ValueError, match=f"Column 'c' of X: .*{message}"):
        Schema.learn({"c": texts})
    assert Schema.learn({"c": texts}, ["c"])[0].level_counts == [len(set(texts))]


def test_a_few_words_among_numbers_are_missing():
    with pytest.warns(UserWarning, match="'c' is read as numbers, and 'on request' as missing"):
        schema, _ = Schema.learn({"c": [*PRICES, "On request"]})
    later = pickle.loads(pickle.dumps(schema))
    assert_array_equal(encoded(later, {"c": ["on request", "2"]}).T, [[np.nan, 2]])


@pytest.mark.parametrize(
    "texts",
    [
        [*PRICES, *"abcdefg"],
        [f"{price} {unit}" for price in PRICES for unit in ("kg", "lb")],
        [f"{minutes}:30" for minutes in range(60)],
        TIMES.strftime("%Y-%m-%d %H:%M EST").tolist(),
    ],
)
def test_text_with_no_one_format_is_categories_with_a_warning(texts):
    with pytest.warns(UserWarning, match="'c' is read as categories"):
        assert Schema.learn({"c": texts})[0].level_counts == [len(set(texts))]


@pytest.mark.parametrize(
    "column",
    [
        [str(code) for code in range(5000, 5100)],
        [f"{code:05}" for code in range(990, 1090)] + ["?"],
        [str(10**17 + code) for code in range(50)] + [""],
        [f"+4791234{code}" for code in range(100, 200)],
        [f"A{code}" for code in range(100)],
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABCDEF"],
        [f"{code}-{code % 12 + 1:02}" for code in range(4000, 4100)],
        [f"{a}.{b}.{c}" for a in range(1, 4) for b in range(1, 9) for c in range(10, 20)],
        [f"10.0.{a}.{a * 7 % 256}" for a in range(256)],
        [f"{age}-{age + 4}" for age in range(0, 90, 5)],
        ["1", "2", "3", "4+"],
        [f"{number} {street * 4}" for number in range(1, 9) for street in "abcdefghijklmnop"],
        ["3G", "4G", "5G"],
        pd.Categorical(PRICES),
        pl.Series(DAYS, dtype=pl.Categorical),
        pa.array(PRICES).dictionary_encode(),
    ],
)
def test_codes_stay_categories(column):
    assert Schema.learn({"c": column})[0].columns[0].kind == "categorical"


def ranked(levels):
    shares = 1 / np.arange(1, levels + 1)
    return np.random.default_rng(0).choice(levels, 1500, p=shares / shares.sum()) + 1


DRAW = np.random.default_rng(1)
QUANTITIES = {
    "ages": DRAW.integers(18, 90, 1500),
    "skewed": DRAW.lognormal(7, 1, 1500).astype(int),
    "round": DRAW.lognormal(4, 1, 1500).astype(int) * 100,
    "just under": DRAW.lognormal(3, 1, 1500).astype(int) * 10 + 9,
    "mostly zero": DRAW.lognormal(7, 1, 1500).astype(int) * (DRAW.random(1500) < 0.3),
    "all different": DRAW.integers(100, 10**5, 1500),
    "yearlyIncome": DRAW.integers(20_000, 90_000, 1500),
    "thinning out": np.random.default_rng(2).triangular(18, 30, 90, 1500).astype(int),
}
CODES = {
    "few": DRAW.integers(3, 12, 1500),
    "five digits": DRAW.integers(10_000, 10**5, 1500),
    "numbered": DRAW.integers(1, 46, 1500),
    "sampled": DRAW.integers(1, 2000, 1500),
    "scattered": DRAW.lognormal(10, 1, 300).astype(int)[ranked(300) - 1],
    "ranked": ranked(3000),
    "sales_store": QUANTITIES["ages"],
    "numbered from ten": DRAW.integers(10, 100, 1500),
    "price_id": QUANTITIES["skewed"],
}


@pytest.mark.parametrize("name", [*QUANTITIES, *CODES])
def test_bare_digits_are_quantities_or_codes(name):
    numbers = (QUANTITIES | CODES)[name].tolist()
    schema, table = Schema.learn({name: [*map(str, numbers), None]})
    assert schema.columns[0].kind == ("numeric" if name in QUANTITIES else "categorical")
    if name in QUANTITIES:
        assert_array_equal(table.column(0), [*numbers, np.nan])


@pytest.mark.parametrize("name", [*QUANTITIES, *CODES])
def test_partitions_read_bare_digits_as_the_whole_does(name):
    spellings = pytest.importorskip("boscage.dask._spellings")
    texts = np.sort((QUANTITIES | CODES)[name]).astype(str)
    surveys = [spellings.survey([{name: part}], "auto") for part in np.array_split(texts, 7)]
    assert bool(spellings.spelled_columns(surveys)) == (name in QUANTITIES)


@pytest.mark.parametrize("mark", ["?", ""])
@pytest.mark.parametrize("name", [*QUANTITIES, *CODES])
def test_beside_a_mark_only_clear_codes_are_categories(name, mark):
    schema, _ = Schema.learn({name: [*map(str, (QUANTITIES | CODES)[name]), mark]})
    is_clear = name in ("scattered", "sales_store", "price_id")
    assert schema.columns[0].kind == ("categorical" if is_clear else "numeric")


def test_the_name_tells_codes_from_numbers_with_a_gap():
    texts = [*map(str, range(75001, 75021)), "?"]
    schema, _ = Schema.learn(dict.fromkeys(["postcode", "shop_id", "ShopID", "paid", "conversion"], texts))
    assert schema.level_counts == [21, 21, 21, 0, 0]


@pytest.mark.parametrize("texts", [DAYS, [f"{amount:,}" for amount in AMOUNTS] + [1, 2.5]])
def test_the_evidence_of_parts_is_that_of_the_whole(texts):
    parts = [evidence(texts[start::3]) for start in range(3)]
    assert evidence([cell for part in parts for cell in part]) == evidence(texts)
    assert len(evidence(texts)) < len(set(texts))


DAY = dt.datetime(2021, 3, 14)


@pytest.mark.parametrize(
    ("fitted", "read", "refused"),
    [
        (
            [1.5, 2.5],
            {
                "3": 3,
                " 1e3": 1000,
                "1.234": 1.234,
                "$1,234.50": 1234.5,
                "12,5": 12.5,
                "0,125": 0.125,
                "": None,
                "TRUE": 1,
                "false": 0,
            },
            ["1,234", "12%", "3 kg", "abc", "1.2.3", "2021-03-14", "9" * 400],
        ),
        (["1,5 €", "2,5 €"], {"1,234": 1.234, "7.5": 7.5, "2 EUR": 2, "1.234 €": 1234}, ["$2", "1.234"]),
        (["1%", "2%"], {"12.5%": 12.5, "12.5": 12.5}, ["12 kg"]),
        (
            [DAY],
            dict.fromkeys(
                ["2021-03-14", "2021-03-14T00:00:00", "14/03/2021", "3/14/2021", "14 Mar 2021"], DAY
            ),
            ["03/04/2021", "2021-02-30", "2021-03-14T25:00", "2021-03-14T00:00Z", "09:35", "soon", "12"],
        ),
        (
            ["25/12/2020"],
            {"03/04/2021": dt.date(2021, 4, 3), "2021-03-14": DAY},
            ["03/14/2021", "03-04-2021"],
        ),
        (
            [DAY.replace(tzinfo=dt.UTC)],
            {"2021-03-14T01:00+01:00": DAY.replace(tzinfo=dt.UTC)},
            ["2021-03-14"],
        ),
        ([dt.time(1)], {"9:35 pm": dt.time(21, 35), "12:05 AM": dt.time(0, 5)}, ["13:00 pm", "9:60"]),
        ([dt.timedelta(1)], {"-PT1H0.5S": dt.timedelta(seconds=-3600.5)}, ["1:30", "P1M"]),
    ],
)
def test_spellings_at_predict(fitted, read, refused):
    schema, _ = Schema.learn({"c": fitted})
    assert_array_equal(encoded(schema, {"c": list(read)}), cells(schema.table({"c": list(read.values())})))
    for text in refused:
        # Enough texts of one shape to be read together.
        for column in [text], chunks_of(text):
            with pytest.raises(ValueError, match="Column 'c' of X") as caught:
                schema.table({"c": column})
            assert text[:80] in str(caught.value)


def chunks_of(text):
    return pa.chunked_array([pa.array([text]).dictionary_encode()] * 40)


def test_a_level_in_another_case_or_form():
    schema, _ = Schema.learn({"c": ["Lyon", "OSLO", "Oslo", "Straße", "é"]})
    later = [" lyon ", "\uff2cYON", "Oslo", "oslo", "STRASSE", "E\u0301", "e"]
    assert_array_equal(encoded(schema, {"c": later}).T, [[0, 0, 2, -1, 3, 4, -1]])
    older = schema.to_json()
    del older["columns"][0]["loose"]
    assert_array_equal(encoded(Schema.from_json(older), {"c": later}).T, [[-1, -1, 2, -1, -1, -1, -1]])


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv])
def test_a_model_of_a_csv_file(read_csv, tmp_path):
    clean = pd.DataFrame({"<b>price": AMOUNTS, "day": TIMES.normalize(), "city": ["Lyon", "Oslo"] * 750})
    y = np.sign(AMOUNTS) + TIMES.year / 10 + (clean["city"] == "Lyon")
    spelled = clean.assign(**{"<b>price": list(map(NUMBERS["euros"], AMOUNTS)), "day": DAYS})
    X = read_csv(io.BytesIO(spelled.to_csv(index=False).encode()))
    BoscageRegressor(n_estimators=9).fit(X, y).save(tmp_path / "model")
    model, expected = boscage.load(tmp_path / "model"), BoscageRegressor(n_estimators=9).fit(clean, y)
    assert_array_equal(model.predict(X), expected.predict(clean))
    assert_array_equal(model.shap_values(X[:9]), expected.shap_values(clean[:9]))
    seconds = clean["day"].to_numpy().astype("M8[s]").astype(float)
    inputs = {"<b>price": AMOUNTS, "day": seconds, "city": clean["city"].to_numpy(object)}
    assert_allclose(onnx_predictions(model, inputs), model.predict(X))
    assert [tuple(column.values()) for column in model.columns_] == [
        ("<b>price", "numeric", "from text, 1.234,5 €"),
        (
            "day",
            "datetime",
            "from text, day first, calendar: weekday day days_to_month_end month day_of_year",
        ),
        ("city", "categorical", "2 levels"),
    ]
    page = model._repr_html_()
    assert "day first" in page
    assert "<b>price" not in page
    with sklearn.config_context(display="text"):
        assert list(model._repr_mimebundle_()) == ["text/plain"]
