"""The options that are no part of a fit's `Spec`, and the table of them all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mlfit import limits
from mlfit.catalogue import CLASSIFIERS, FAMILIES, REGRESSED, UNIVARIATE, VIEWS
from mlfit.core.spec.option import (
    ANYTHING,
    FLAG,
    INTERVALS,
    LAYOUT,
    MOST_USED,
    NUMBERS,
    ONE,
    OTHER,
    OUTPUT,
    ROWS,
    SHARE,
    TEXT,
    TEXTS,
    WORDS,
    Kind,
    Option,
    declared,
    one_of,
    option,
    whole,
)
from mlfit.core.spec.spec import SPEC_PARTS
from mlfit.records import dataclass

_FITS = "fit compare regress classify"
_SUMS = f"{_FITS} loss diff score check"
_READS, _REPORTS = f"{_SUMS} predict", f"{_SUMS} simulate show merge"
_DRAWS, _STREAMS = f"{_FITS} diff simulate check", "predict sample"
_WRITES = f"{_REPORTS} {_STREAMS}"
_FORMATS = ("table", "json", "csv", "tsv", "markdown")


@dataclass(frozen=True)
class Subject:
    """The columns, and the kind of model. They are named in the results, not in the options."""

    columns: Sequence[str] = option(
        (),
        TEXTS,
        "-c --columns COLS",
        {
            "fit compare": "Names, numbers or ranges (2-5), with commas between. [default: all]",
            "diff": "What to compare. [default: every number, or an export's seconds]",
        },
        MOST_USED,
    )
    target: Sequence[str] = option(
        (),
        TEXTS,
        "-y --target COLS",
        {
            "regress": "What to predict. Several share one noise variance. [required]",
            "classify": "The class or, for softmax, a probability for each class. [required]",
            "loss": "What happened. The density loss has none.",
        },
        MOST_USED,
    )
    inputs: Sequence[str] = option(
        (),
        TEXTS,
        "-x --inputs COLS",
        {"regress classify": "What to predict from. [default: every other column]"},
        MOST_USED,
    )
    predicted: Sequence[str] = option(
        (),
        TEXTS,
        "--predicted COLS",
        {"loss": "The predicted values, probabilities or densities. [required]"},
        MOST_USED,
    )
    model: str = option(
        "",
        ONE,
        "-m --model NAME",
        {
            "fit": "By default gaussian for numbers and categorical for text. "
            f"One of: {', '.join(FAMILIES)}.",
            "simulate": f"By default a standard gaussian. One of: {', '.join(FAMILIES)}.",
            "regress": f"By default gaussian. One of: {', '.join(REGRESSED)}.",
            "classify": f"By default qda. One of: {', '.join(CLASSIFIERS)}.",
        },
        MOST_USED,
    )


@dataclass(frozen=True)
class Ranking:
    model: Sequence[str] = option(
        (),
        WORDS,
        "-m --model NAME,...",
        {"compare": f"The candidates, by default gaussian to beta: {', '.join(UNIVARIATE)}."},
        MOST_USED,
    )
    counts: bool = option(
        False, FLAG, "--counts", {"compare": "Rank the families for counts instead."}
    )
    trials: int | None = option(
        None,
        whole(19, limits.TRIALS),
        "--trials N",
        {"compare": "Simulated datasets behind fit_p_value. [default: 199]"},
    )


@dataclass(frozen=True)
class Gate:
    """What `check` and `diff` compare, and what fails them."""

    by: str | None = option(
        None,
        ONE,
        "--by COL",
        {"diff": "Compare each of this column's labels with the baseline."},
        MOST_USED,
    )
    baseline: str | None = option(
        None, ONE, "--baseline LABEL", {"diff": "The old side of --by. [default: the first]"}
    )
    alpha: float = option(
        0.01,
        SHARE,
        "--alpha P",
        {
            "check": "Chance of any false alarm in the run. [default: 0.01]",
            "diff": "Chance that any interval misses. [default: 0.01]",
        },
    )
    tolerance: float = option(
        0.0,
        Kind("tolerance"),
        "--tolerance 5%",
        {"check diff": "A change only counts if clearly beyond this."},
        MOST_USED,
    )
    direction: str = option(
        "both",
        one_of("both", "up", "down"),
        "--direction up|down|both",
        {"check diff": "Which changes fail. [default: both]"},
    )
    average: str = option(
        "auto",
        one_of("auto", "typical", "mean"),
        "--average auto|typical|mean",
        {
            "diff": "A trimmed geometric mean, or the plain one. "
            "[default: auto, which sees either change]"
        },
    )
    allow_missing: bool = option(
        False,
        FLAG,
        "--allow-missing",
        {"diff": "List what the new side lacks, and do not fail on it."},
    )
    only: Sequence[str] = option(
        (),
        Kind("parameter_names", repeats=True),
        "--only NAME",
        {"check": "Test only these parameters, such as mean."},
    )
    fail_on: Sequence[str] = option(
        (),
        WORDS,
        "--fail-on NAME",
        {"check": "Also exit 1 on these faults in the data: new-label, missing, range, rows."},
    )


@dataclass(frozen=True)
class Draws:
    """What `simulate` and `sample` draw."""

    parameters: Mapping[str, float] = option(
        {},
        NUMBERS,
        "-p --parameters NAME=VALUE",
        {"simulate": "A true parameter. Repeatable."},
        MOST_USED,
    )
    sizes: Sequence[str] = option(
        (),
        WORDS,
        "-n --sizes N,...",
        {"simulate": "Sizes of the datasets. [default: 2,5,10,30,100]"},
        MOST_USED,
    )
    n: int | None = option(
        None, whole(1), "-n N", {"sample": "How many rows to draw. [required]"}, MOST_USED
    )
    trials: int | None = option(
        None,
        whole(1),
        "--trials N",
        {"simulate": "Datasets of each size. [default: 100000, or 2000 by search]"},
    )
    seed: int | None = option(
        None, whole(0), "--seed N", {"simulate sample": "Seed of the random numbers."}
    )
    from_: Any = option(
        None,
        ANYTHING,
        "--from MODEL",
        {
            "simulate": "Take the family, the truth and the size from a saved fit.",
            "check": "Take the new fit from this saved model instead of from data.",
        },
    )


@dataclass(frozen=True)
class Running:
    level: float | None = option(
        None,
        SHARE,
        "--level P",
        {
            f"{_FITS} simulate": "Confidence level of the intervals. [default: 0.95]",
            "merge predict check": "Confidence level of the intervals. [default: the model's]",
        },
        INTERVALS,
    )
    jobs: int | None = option(
        None,
        whole(1),
        "-j --jobs N",
        {f"{_READS} simulate sample": "Threads to use. Never changes a result."},
        OTHER,
    )
    dask: Any = option(
        None,
        ANYTHING,
        "--dask ADDRESS",
        {f"{_FITS} simulate score check": "Use this Dask scheduler's workers; local starts some."},
        OTHER,
    )


@dataclass(frozen=True)
class Rows:
    group_by: Sequence[str] = option(
        (), TEXTS, "-g --group-by COLS", {_READS: "A result for each group of rows."}, MOST_USED
    )
    weights: str | None = option(
        None,
        ONE,
        "-w --weights COL",
        {_SUMS: "A column of counts: each row counts that many times."},
        ROWS,
    )
    where: Sequence[str] = option(
        (),
        Kind("conditions", repeats=True),
        "--where COL=VALUE",
        {_SUMS: "Keep only these rows; also !=, <, <=, >, >=. Repeatable."},
        ROWS,
    )


def _layout(kind: Kind, spelling: str, help: str) -> Any:
    return option(None, kind, spelling, {_READS: help}, LAYOUT)


@dataclass(frozen=True)
class Layout:
    """What overrides the reader's own detection."""

    delimiter: str | None = _layout(TEXT, "-d --delimiter CHAR", "A character, tab or space.")
    header: bool | None = _layout(
        FLAG, "--header/--no-header", "Whether the first row holds names."
    )
    skip_rows: int | None = _layout(whole(0), "--skip-rows N", "Lines to drop at the start.")
    skip_footer: int | None = _layout(whole(0), "--skip-footer N", "Lines to drop at the end.")
    decimal: str | None = _layout(TEXT, "--decimal MARK", "The decimal mark: . or ,")
    thousands: str | None = _layout(TEXT, "--thousands MARK", "The mark between thousands.")
    encoding: str | None = _layout(TEXT, "--encoding NAME", "Such as utf-8 or shift-jis.")
    sheet: str | None = _layout(ONE, "--sheet NAME", "A workbook's sheet, by name or number.")
    input_format: str | None = _layout(
        TEXT, "--input-format NAME", "csv, tsv, jsonl, json, parquet, feather or xlsx."
    )
    na: tuple[str, ...] = option(
        (),
        Kind("labels", repeats=True),
        "--na TEXT",
        {_READS: "One more spelling of missing. Repeatable."},
        ROWS,
    )
    unit: tuple[str, ...] = option(
        (),
        Kind("units", repeats=True),
        "--unit UNIT",
        {_READS: "Cells may carry this unit. Times and sizes are converted to it. Repeatable."},
        ROWS,
    )
    skip_bad: bool = option(
        False, FLAG, "--skip-bad", {_READS: "Count unreadable cells and rows as missing."}, ROWS
    )


@dataclass(frozen=True)
class Output:
    """The command line's alone. In Python, a document has methods for these."""

    format: str | None = option(
        None,
        one_of(*_FORMATS),
        "-f --format NAME",
        {
            _REPORTS: f"{', '.join(_FORMATS)}. [default: table]",
            _STREAMS: "csv, tsv. [default: csv]",
        },
        MOST_USED,
    )
    get: Sequence[str] = option(
        (),
        TEXTS,
        "--get PATH",
        {_REPORTS: "Print just this value, such as variance.unbiased. Repeatable."},
        MOST_USED,
    )
    save: str | None = option(
        None, ANYTHING, "--save FILE", {_REPORTS: "Also write the JSON document."}, MOST_USED
    )
    plot: str | None = option(
        None,
        ANYTHING,
        "--plot FILE",
        {_DRAWS: "Draw a .png, .svg or .pdf picture; - draws in the terminal."},
        MOST_USED,
    )
    require: Sequence[str] = option(
        (),
        TEXTS,
        "--require TEST",
        {_REPORTS: "Exit 1 unless this holds, such as 'mean.upper<200'. Repeatable."},
        OUTPUT,
    )
    digits: int = option(
        6,
        whole(1, 17),
        "--digits N",
        {_REPORTS: "Significant digits in tables. [default: 6]"},
        OUTPUT,
    )
    output: str | None = option(
        None,
        ANYTHING,
        "-o --output FILE",
        {_WRITES: "Write here instead of standard output."},
        OUTPUT,
    )
    raw: bool = option(
        False, FLAG, "--raw", {_WRITES: "In CSV and TSV, do not guard text like =1+1."}, OUTPUT
    )
    view: str | None = option(
        None,
        one_of(*VIEWS),
        "--view NAME",
        {_FITS: "What --plot draws: fit, qq or likelihood. [default: fit]"},
        OUTPUT,
    )
    each: bool = option(
        False,
        FLAG,
        "--each",
        {"simulate": "Print each dataset's estimates as CSV instead."},
        OUTPUT,
    )
    strict: bool = option(False, FLAG, "--strict", {_WRITES: "Exit 3 on any warning."}, OTHER)
    quiet: bool = option(
        False, FLAG, "-q --quiet", {_WRITES: "Show no warnings and no progress."}, OTHER
    )


HOLDERS = (Subject, Ranking, Gate, Draws, *SPEC_PARTS, Rows, Layout, Output, Running)


def options_of(command: str) -> dict[str, Option]:
    every = (each for holder in HOLDERS for each in declared(holder).items())
    return {name: each for name, each in every if each.help(command)}
