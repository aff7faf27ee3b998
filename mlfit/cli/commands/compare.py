from typing import Any

from mlfit.catalogue import UNIVARIATE
from mlfit.cli import likelihood_options as likelihood
from mlfit.cli import options


@options.command(
    "compare",
    """
    mlfit compare samples/ethanol.csv -c NOx
    mlfit compare samples/faithful.csv -c waiting -m gaussian,gamma,mixture
    """,
)
@options.files
@options.columns
@options.model_option(
    UNIVARIATE,
    "FAMILY,...",
    "The candidates, by default gaussian to beta",
    multiple=True,
)
@options.option("--counts", is_flag=True, help="Rank the families for counts instead.")
@options.components
@options.search_seed
@options.quantiles
@options.option(
    "--trials", type=int, metavar="N", help="Simulated datasets behind fit_p_value. [default: 199]"
)
@options.level
@likelihood.method
@likelihood.run
@likelihood.seen
@options.report_output
@options.plot
@options.view
@options.data
@options.dask
def command(files: tuple[str, ...], **given: Any) -> int:
    """Rank distributions for each column, best first.

    The ranking is by AIC. Saved, the best one is the model. FILEs may be saved models instead.
    """
    from mlfit.cli.run_and_write import deliver
    from mlfit.tasks.compare import compare

    return deliver(compare, files, given)
