"""The options that are no part of a fit's `Spec`, and the table of them all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mlfit import limits
from mlfit.catalogue import CLASSIFIERS, FAMILIES, REGRESSED, UNIVARIATE, VIEWS
from mlfit.core.spec.option import (
    ANYTHING,
    FLAG,
    NUMBERS,
    ONE,
    SHARE,
    TEXT,
    TEXTS,
    WORDS,
    Kind,
    Option,
    Options,
    declared,
    fitting,
    layout,
    one_of,
    other,
    row,
    uncertainty,
    usual,
    whole,
    writing,
)
from mlfit.core.spec.spec import SPEC_PARTS

_FITS = "fit compare regress classify"
_SUMS = f"{_FITS} loss diff score check"
_READS, _REPORTS = f"{_SUMS} predict", f"{_SUMS} simulate show merge"
_WRITES = f"{_REPORTS} predict sample"
_FORMATS = ("table", "json", "csv", "tsv", "markdown")
_AS_SAVED = "Confidence level of the intervals. [default: the model's]"


class Subject(Options):
    """The columns, and the kind of model. They are named in the results, not in the options."""

    columns: Sequence[str] = usual(
        TEXTS,
        "-c COLS",
        "fit compare",
        "Names, numbers or ranges (2-5), with commas between. [default: all]",
        diff="What to compare. [default: every number, or an export's seconds]",
    )
    target: Sequence[str] = usual(
        TEXTS,
        "-y COLS",
        "regress",
        "What to predict. Several share one noise variance. [required]",
        classify="The class or, for softmax, a probability for each class. [required]",
        loss="What happened. The density loss has none.",
    )
    inputs: Sequence[str] = usual(
        TEXTS, "-x COLS", "regress classify", "What to predict from. [default: every other column]"
    )
    predicted: Sequence[str] = usual(
        TEXTS, "COLS", "loss", "The predicted values, probabilities or densities. [required]"
    )
    model: str | None = usual(
        ONE,
        "-m NAME",
        "fit",
        f"By default gaussian for numbers and categorical for text. One of: {', '.join(FAMILIES)}.",
        simulate=f"By default a standard gaussian. One of: {', '.join(FAMILIES)}.",
        regress=f"By default gaussian. One of: {', '.join(REGRESSED)}.",
        classify=f"By default qda. One of: {', '.join(CLASSIFIERS)}.",
    )


class Ranking(Options):
    model: Sequence[str] = usual(
        WORDS,
        "-m NAME,...",
        "compare",
        f"The candidates, by default gaussian to beta: {', '.join(UNIVARIATE)}.",
    )
    counts: bool = fitting(FLAG, "", "compare", "Rank the families for counts instead.")
    trials: int | None = fitting(
        whole(19, limits.TRIALS),
        "N",
        "compare",
        "Simulated datasets behind fit_p_value. [default: 199]",
    )


class Gate(Options):
    """What `check` and `diff` compare, and what fails them."""

    by: str | None = usual(ONE, "COL", "diff", "Compare each of its labels with the baseline.")
    along: str | None = usual(
        ONE, "COL", "diff", "Find the steps in a history of these builds. -g parts its benchmarks."
    )
    baseline: str | None = fitting(
        ONE, "LABEL", "diff", "The old side of --by. [default: the first]"
    )
    alpha: float = fitting(
        Kind("share", 0.01),
        "P",
        "check",
        "Chance of any false alarm in the run. [default: 0.01]",
        diff="Chance that any interval misses. [default: 0.01]",
    )
    tolerance: float = usual(
        Kind("tolerance", 0.0), "5%", "check diff", "A change only counts if clearly beyond this."
    )
    direction: str = fitting(
        one_of("both", "up", "down", default="both"),
        "up|down|both",
        "check diff",
        "Which changes fail. [default: both]",
    )
    average: str = fitting(
        one_of("auto", "typical", "mean", default="auto"),
        "auto|typical|mean",
        "diff",
        "A trimmed geometric mean, or the plain one. [default: auto, which sees either change]",
    )
    allow_missing: bool = fitting(
        FLAG, "", "diff", "List what the new side lacks, and do not fail on it."
    )
    only: Sequence[str] = fitting(
        Kind("parameter_names", (), True),
        "NAME",
        "check",
        "Test only these parameters, such as mean.",
    )
    fail_on: Sequence[str] = fitting(
        WORDS,
        "NAME",
        "check",
        "Also exit 1 on faults in the data: new-label, missing, range, rows.",
    )


class Draws(Options):
    """What `simulate` and `sample` draw."""

    parameters: Mapping[str, float] = usual(
        NUMBERS, "-p NAME=VALUE", "simulate", "A true parameter. Repeatable."
    )
    sizes: Sequence[str] = usual(
        WORDS, "-n N,...", "simulate", "Sizes of the datasets. [default: 2,5,10,30,100]"
    )
    n: int | None = usual(whole(1), "-n N", "sample", "How many rows to draw. [required]")
    trials: int | None = fitting(
        whole(1), "N", "simulate", "Datasets of each size. [default: 100000, or 2000 by search]"
    )
    seed: int | None = fitting(whole(0), "N", "simulate sample", "Seed of the random numbers.")
    from_: Any = fitting(
        ANYTHING,
        "MODEL",
        "simulate",
        "Take the truth and the size from a saved fit, or a saved regression.",
        check="Take the new fit from this saved model instead of from data.",
    )


class Running(Options):
    level: float | None = uncertainty(
        SHARE,
        "P",
        f"{_FITS} simulate",
        "Confidence level of the intervals. [default: 0.95]",
        **dict.fromkeys(("merge", "predict", "check"), _AS_SAVED),
    )
    jobs: int | None = other(
        whole(1), "-j N", f"{_READS} simulate sample", "Threads to use. Never changes a result."
    )
    dask: Any = other(
        ANYTHING,
        "ADDRESS",
        f"{_FITS} simulate score check",
        "Run on this Dask scheduler's workers; local starts some.",
    )


class Rows(Options):
    group_by: Sequence[str] = usual(
        TEXTS,
        "-g COLS",
        _READS,
        "A result for each label of these, which may be 'hour(time)'.",
    )
    weights: str | None = row(
        ONE,
        "-w COL",
        _SUMS,
        "A column of counts, which repeat rows; or of fractions, which are precisions.",
    )
    where: Sequence[str] = row(
        Kind("conditions", (), True),
        "COL=VALUE",
        _SUMS,
        "Keep only these rows; also !=, <, <=, >, >=, ~REGEX and !~REGEX. Repeatable.",
    )


class Layout(Options):
    """What overrides the reader's own detection."""

    delimiter: str | None = layout(TEXT, "-d CHAR", _READS, "A character, tab or space.")
    header: bool | None = layout(
        Kind("switch"), "--header/--no-header", _READS, "Whether the first row holds names."
    )
    skip_rows: int | None = layout(whole(0), "N", _READS, "Lines to drop at the start.")
    skip_footer: int | None = layout(whole(0), "N", _READS, "Lines to drop at the end.")
    decimal: str | None = layout(TEXT, "MARK", _READS, "The decimal mark: . or ,")
    thousands: str | None = layout(TEXT, "MARK", _READS, "The mark between thousands.")
    encoding: str | None = layout(TEXT, "NAME", _READS, "Such as utf-8 or shift-jis.")
    sheet: str | None = layout(ONE, "NAME", _READS, "A workbook's sheet, by name or number.")
    input_format: str | None = layout(
        TEXT, "NAME", _READS, "csv, tsv, jsonl, json, parquet, feather or xlsx."
    )
    na: tuple[str, ...] = row(
        Kind("labels", (), True), "TEXT", _READS, "One more spelling of missing. Repeatable."
    )
    unit: tuple[str, ...] = row(
        Kind("units", (), True),
        "UNIT",
        _READS,
        "Cells may carry this unit. Times and sizes are converted to it. Repeatable.",
    )
    skip_bad: bool = row(FLAG, "", _READS, "Count unreadable cells and rows as missing.")


class Output(Options):
    """The command line's alone. In Python, a document has methods for these."""

    format: str | None = usual(
        one_of(*_FORMATS),
        "-f NAME",
        _REPORTS,
        f"{', '.join(_FORMATS)}. [default: table]",
        **dict.fromkeys(("predict", "sample"), "csv, tsv. [default: csv]"),
    )
    get: Sequence[str] = usual(
        TEXTS,
        "PATH",
        _REPORTS,
        "Print just this value, such as variance.unbiased or 'quantile[0.99]'. Repeatable.",
        diff="Print just this value, such as change.upper. Repeatable.",
    )
    save: str | None = usual(ANYTHING, "FILE", _REPORTS, "Also write the JSON document.")
    plot: str | None = usual(
        ANYTHING,
        "FILE",
        f"{_FITS} diff simulate check",
        "Draw a .png, .svg or .pdf picture; - draws in the terminal.",
    )
    require: Sequence[str] = writing(
        TEXTS, "TEST", _REPORTS, "Exit 1 unless this holds, such as 'mean.upper<200'. Repeatable."
    )
    digits: int = writing(
        whole(1, 17, 6), "N", _REPORTS, "Significant digits in tables. [default: 6]"
    )
    output: str | None = writing(
        ANYTHING, "-o FILE", _WRITES, "Write here instead of standard output."
    )
    raw: bool = writing(FLAG, "", _WRITES, "In CSV and TSV, do not guard text like =1+1.")
    view: str | None = writing(
        one_of(*VIEWS), "NAME", _FITS, "What --plot draws: fit, qq or likelihood. [default: fit]"
    )
    each: bool = writing(FLAG, "", "simulate", "Print each dataset's estimates as CSV instead.")
    strict: bool = other(FLAG, "", _WRITES, "Exit 3 on any warning.")
    quiet: bool = other(FLAG, "-q", _WRITES, "Show no warnings and no progress.")


HOLDERS = (Subject, Ranking, Gate, Draws, *SPEC_PARTS, Rows, Layout, Output, Running)


def options_of(command: str) -> dict[str, Option]:
    every = (each for holder in HOLDERS for each in declared(holder).items())
    return {name: each for name, each in every if command in each.helps}
