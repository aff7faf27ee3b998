from typing import Any

from mlfit.catalogue import FAMILIES
from mlfit.cli import likelihood_options as likelihood
from mlfit.cli import options
from mlfit.cli.completion import complete_columns


@options.command(
    "fit",
    """
    mlfit fit samples/penguins.csv -c body_mass_g -g species
    seq 10 | mlfit fit --get variance.unbiased
    mlfit fit samples/ethanol.csv -c NOx -m weibull --censored 'NOx>=3.5'
    mlfit fit samples/morley.csv -c Speed --require 'mean.upper<900'
    """,
)
@options.files
@options.columns
@options.model_option(
    FAMILIES, "FAMILY", "By default gaussian for numbers and categorical for text. One of"
)
@options.option(
    "--density",
    metavar="FORMULA",
    help="A density of your own, in x and the --start names. It need not integrate to 1.",
)
@options.option(
    "--smoothing", type=float, default=0.0, metavar="A", help="Add A to each label's count."
)
@options.option(
    "--sequence",
    metavar="COL",
    shell_complete=complete_columns,
    help="For markov: a column that says which chain a row is in.",
)
@options.components
@options.search_seed
@options.quantiles
@likelihood.parameters
@options.level
@likelihood.intervals
@likelihood.seen
@options.report_output
@options.plot
@options.view
@options.data
@options.dask
def command(files: tuple[str, ...], **given: Any) -> int:
    """Fit a distribution to each column.

    Several files are one dataset. With no FILE, or with -, read standard input.
    """
    from mlfit.cli.run_and_write import deliver
    from mlfit.tasks.fit import fit

    return deliver(fit, files, given)
