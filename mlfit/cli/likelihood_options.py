"""The options of any likelihood, which several commands share."""

from __future__ import annotations

from mlfit.catalogue import INTERVAL_METHODS
from mlfit.cli.completion import complete_columns
from mlfit.cli.help import INTERVALS, PARAMETERS, SEEN
from mlfit.cli.options import option, together

fix = option(
    "--fix",
    multiple=True,
    metavar="NAME=VALUE",
    section=PARAMETERS,
    help="Hold a parameter at a known value.",
)
let = option(
    "--let",
    multiple=True,
    metavar="NAME=FORMULA",
    section=PARAMETERS,
    help="Give a parameter by a formula of columns and --start names.",
)
start = option(
    "--start",
    multiple=True,
    metavar="NAME=VALUE,...",
    section=PARAMETERS,
    help="A formula's parameters, with a first guess at each.",
)
derive = option(
    "--derive",
    multiple=True,
    metavar="NAME=FORMULA",
    section=PARAMETERS,
    help="Add a function of the parameters, such as 'sd=sqrt(variance)'.",
)
prior = option(
    "--prior",
    multiple=True,
    metavar="NAME=FAMILY(...)",
    section=PARAMETERS,
    help="Find the posterior mode, as under 'mean=gaussian(mean=0,variance=1)'.",
)
parameters = together(fix, let, start, derive, prior)

method = option(
    "--interval",
    metavar="METHOD",
    section=INTERVALS,
    help=f"{', '.join(INTERVAL_METHODS)}. [default: auto]",
)
run = option(
    "--run",
    metavar="COL",
    section=INTERVALS,
    shell_complete=complete_columns,
    help="Rows with the same label here share their noise.",
)
intervals = together(
    method,
    run,
    option(
        "--trials",
        type=int,
        metavar="N",
        section=INTERVALS,
        help="Resamples of a bootstrap. [default: 2000]",
    ),
)
seen = together(
    option(
        "--censored",
        multiple=True,
        metavar="COND",
        section=SEEN,
        help="Rows that meet this, such as status=0, are at least their value.",
    ),
    option(
        "--left-censored",
        multiple=True,
        metavar="COND",
        section=SEEN,
        help="Rows that meet this are at most their value.",
    ),
    option(
        "--ranges",
        is_flag=True,
        section=SEEN,
        help="Read cells like <0.5, >460 and 10..20 as ranges.",
    ),
    option(
        "--truncated",
        metavar="LOW..HIGH",
        section=SEEN,
        help="Only rows within these numbers or columns could be seen.",
    ),
)
