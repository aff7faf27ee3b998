"""The page for a simulation: each estimator's measured average beside what theory says."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from mlfit.core.models.registry import build
from mlfit.core.results.report import Report
from mlfit.core.results.result import Entry, Result
from mlfit.report.pages.parts import Grid, Heading, Note, Part
from mlfit.report.pages.subjects import unanswered
from mlfit.report.text import exact, percent, rounded

_SIGNIFICANT_ERRORS = 4  # a bias this many Monte Carlo errors from zero is no accident
_SLIGHT = 0.1  # of the truth, and of an estimate's own error: a bias that may go unseen


def simulation_parts(report: Report, digits: int) -> Iterator[Part]:
    for _, run in groupby(report.results, key=lambda each: (each.columns, each.group)):
        first, *_ = sizes = list(run)
        trials, seed = first.statistics["trials"], first.statistics["seed"]
        size = f"{exact(first.n)} rows" if first.targets else "each size"
        title = f"Bias of the {first.model} fit" + (f" to {first.subject}" if first.columns else "")
        yield Heading(title, f"{trials} dataset{'s' * (trials != 1)} of {size} · seed {seed}")
        estimator = build(first.model, report.options)
        divisors, fixed = estimator.divisors, estimator.fixed
        results = [result for result in sizes if not result.error]
        if first.targets and results:
            yield from _of_regression(first, fixed, report.level, digits)
            continue
        for name, entry in first.parameters.items() if results else ():
            entries = [result.parameters[name] for result in results]
            if name in fixed:
                held = report.options.get("fix", {}).get(name, entry["true"])
                if held == entry["true"]:
                    yield Heading(name, f"fixed at its true value, {rounded(held, digits)}")
                    continue
            yield Heading(name, f"true value {rounded(entry['true'], digits)}")
            yield _grid(results, entries, divisors.get(name), report.level, digits)
            yield Note(_meaning(name, results, entries))
    yield Note(
        "± is the Monte Carlo standard error of an average. "
        "Coverage is how often the interval held the true value."
    )
    yield from unanswered(report)


def _of_regression(
    result: Result, fixed: Collection[str], level: float, digits: int
) -> Iterator[Part]:
    """A row for each parameter, and a sentence for each of the most biased."""
    entries = {name: each for name, each in result.parameters.items() if name not in fixed}
    rows = [
        [
            name,
            rounded(each["true"], min(digits, 4)),
            *(
                _with_error(each[kind]["bias"], each[kind]["mc_error"], digits)
                * (each[kind]["bias"] is not None)
                for kind in ("ml", "unbiased")
            ),
            "" if each["coverage"] is None else f"{each['coverage']:.1%}",
        ]
        for name, each in entries.items()
    ]
    header = ["", "true", "bias of\nML", "bias after\ncorrection", f"coverage\nof {percent(level)}"]
    yield Grid(header, rows, keys=1).without_empty_columns()
    biased = {name: each["ml"] for name, each in entries.items() if _is_biased(each["ml"])}
    for name in sorted(
        biased, key=lambda name: -abs(biased[name]["bias"]) / (biased[name]["mc_error"] or 1)
    )[:3]:
        yield Note(_meaning(name, [result], [entries[name]]))


def _grid(
    results: Sequence[Result],
    entries: Sequence[Entry],
    divisors: tuple[str, str] | None,
    level: float,
    digits: int,
) -> Grid:
    corrected = any(each["unbiased"]["mean"] not in (None, each["ml"]["mean"]) for each in entries)
    is_exact = any(each["unbiased"]["theory"] is not None for each in entries)
    ml, unbiased = (f" (÷ {each.strip('()')})" for each in divisors) if divisors else ("", "")
    theory = "theory"
    if all(map(_follows_bessel, results, entries)):
        theory = "theory\n(n−1)/n" + ("" if entries[0]["true"] == 1 else " × true")
    header = [
        "n",
        f"average of\nML{ml}",
        theory,
        "bias",
        f"average of\n{'unbiased' if is_exact else 'first-order corrected'}{unbiased}",
        f"coverage\nof {percent(level)}",
    ]
    rows = [
        [
            exact(result.n),
            _with_error(entry["ml"]["mean"], entry["ml"]["mc_error"], digits),
            "" if entry["ml"]["theory"] is None else rounded(entry["ml"]["theory"], digits),
            _to_error(entry["ml"]["bias"], entry["ml"]["mc_error"], digits),
            _with_error(entry["unbiased"]["mean"], entry["unbiased"]["mc_error"], digits)
            * corrected,
            "" if entry["coverage"] is None else f"{entry['coverage']:.1%}",
        ]
        for result, entry in zip(results, entries, strict=True)
    ]
    return Grid(header, rows, keys=0).without_empty_columns()


def _to_error(value: float | None, error: float | None, digits: int) -> str:
    """Rounded where the error's second digit stands, as further digits are noise."""
    if value is None or not error or not 1e-7 < error < 1e7:
        return rounded(value, digits)
    return f"{value:.{max(1 - math.floor(math.log10(error)), 0)}f}"


def _with_error(value: float | None, error: float | None, digits: int) -> str:
    if value is None or error is None:
        return rounded(value, digits)
    return f"{_to_error(value, error, digits)} ± {_to_error(error, error, 2)}"


def _follows_bessel(result: Result, entry: Entry) -> bool:
    theory, expected = entry["ml"]["theory"], entry["true"] * (result.n - 1) / result.n
    return theory is not None and entry["true"] != 0 and math.isclose(theory, expected)


def _is_biased(averages: Entry) -> bool:
    bias, error = averages["bias"], averages["mc_error"]
    return bias is not None and error is not None and abs(bias) > _SIGNIFICANT_ERRORS * error


def _amount(bias: float, true: float) -> str:
    return f"{abs(bias / true):.1%}" if true else rounded(abs(bias), 3)


def _doubt(averages: Entry, true: float) -> str:
    """Where seeing no bias proves little, the end of a sentence that says so."""
    error, theory, mse = averages["mc_error"], averages["theory"], averages["mse"]
    if theory is not None and not math.isclose(theory, true):
        return f"; in theory the bias is {_amount(theory - true, true)}. Raise --trials."
    if not error or mse is None:
        return ". Raise --trials."
    unseen = _SIGNIFICANT_ERRORS * error
    scale = min(math.sqrt(mse), abs(true) if true and theory is None else math.inf)
    if unseen <= _SLIGHT * scale:
        return ""
    return f": a bias of {_amount(unseen, true)} could go unseen. Raise --trials."


def _meaning(name: str, results: Sequence[Result], entries: Sequence[Entry]) -> str:
    pairs = sorted(zip(results, entries, strict=True), key=lambda pair: pair[0].n)
    if all(_follows_bessel(*pair) and not pair[0].targets for pair in pairs):
        return (
            f"The ML {name} is too small: it averages (n−1)/n of the truth, because the fitted mean"
            " lies closer to the data than the true mean does. Dividing by n−1 removes that bias."
        )
    biased = [(result, entry) for result, entry in pairs if _is_biased(entry["ml"])]
    if not biased:
        for result, entry in pairs:
            if doubt := _doubt(entry["ml"], entry["true"]):
                return (
                    f"At n = {result.n}, there are too few trials to tell whether the ML {name} "
                    f"is biased{doubt}"
                )
        return f"The ML {name} shows no bias beyond Monte Carlo error."
    result, entry = biased[0]
    bias, true, left = entry["ml"]["bias"], entry["true"], entry["unbiased"]["bias"]
    side = "high" if bias > 0 else "low"
    sentence = f"At n = {result.n}, the ML {name} averages {_amount(bias, true)} too {side}."
    if left is None or left == bias:
        return sentence
    if not _is_biased(entry["unbiased"]):
        if doubt := _doubt(entry["unbiased"], true):
            return f"{sentence} There are too few trials to tell what the correction leaves{doubt}"
        return f"{sentence} The correction leaves no bias beyond Monte Carlo error."
    if any(each.message.startswith(f"{name}.unbiased ") for each in result.warnings):
        return f"{sentence} Some fits have no correction, so its average is of the others alone."
    return f"{sentence} After the correction, {abs(left / bias):.0%} of that bias remains."
