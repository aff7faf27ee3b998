from typing import Any

from mlfit.catalogue import UNIVARIATE
from mlfit.cli import likelihood_options as likelihood
from mlfit.cli import options
from mlfit.cli.help import INTERVALS


@options.command(
    "regress",
    """
    mlfit regress samples/ethanol.csv -y NOx -x E --degree 4
    mlfit regress samples/penguins.csv -y body_mass_g -x species,sex -m gamma
    mlfit regress samples/ethanol.csv -y NOx --formula 'a*E^b' --start a=2,b=1
    """,
)
@options.files
@options.columns_option(
    "-y", "--target", required=True, help="What to predict. Several share one noise variance."
)
@options.inputs
@options.model_option(
    tuple(name for name in UNIVARIATE if name not in ("beta", "uniform", "pareto", "mixture")),
    "FAMILY",
    "By default gaussian. One of",
)
@options.option(
    "--degree", type=int, default=1, metavar="K", help="Use each number's powers up to K."
)
@options.option("--no-intercept", is_flag=True, help="Fit no constant term.")
@options.ridge
@options.option(
    "--formula",
    metavar="TEXT",
    help="Any function of columns and parameters, such as 'a*exp(-b*x)'.",
)
@options.option(
    "--offset", metavar="FORMULA", help="Add this to the linear predictor, such as 'log(exposure)'."
)
@likelihood.parameters
@options.level
@likelihood.intervals
@options.option(
    "--seed", type=int, metavar="N", section=INTERVALS, help="Seed of the bootstrap. [default: 0]"
)
@likelihood.seen
@options.report_output
@options.plot
@options.view
@options.data
@options.dask
def command(files: tuple[str, ...], **given: Any) -> int:
    """Fit a distribution that depends on inputs.

    A text input becomes indicators against its first label.
    """
    from mlfit.cli.run_and_write import deliver
    from mlfit.tasks.regress import regress

    return deliver(regress, files, given)
