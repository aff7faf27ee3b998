"""The errors and warnings that several solvers give."""

from mlfit.core.results.result import Notice

NO_VALUES = Notice("no-values", "there are no values to fit")
NO_SPREAD = Notice(
    "no-spread",
    "the values are all equal, so the likelihood has no maximum; "
    "this family needs at least two different values",
)
NOT_CONVERGED = Notice("not-converged", "the search for the maximum likelihood did not converge")
OUT_OF_RANGE = Notice(
    "out-of-range", "a variance is beyond the range of a double, so it is null; rescale the data"
)
SAME_NAME = Notice("same-name", "two terms have one name; rename a column")
TOO_LARGE = Notice("out-of-range", "the values are too large to add up; rescale the data")
