from typing import Any

from mlfit.cli import options


@options.command(
    "regress",
    """
    mlfit regress samples/ethanol.csv -y NOx -x E --degree 4
    mlfit regress samples/faithful.csv -y waiting --formula 'a*eruptions^b' --start a=30,b=1
    """,
)
@options.files
@options.columns_option(
    "-y", "--target", required=True, help="What to predict. Several share one noise variance."
)
@options.inputs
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
    "--start",
    multiple=True,
    metavar="NAME=VALUE,...",
    help="The formula's parameters, with first guesses.",
)
@options.level
@options.report_output
@options.plot
@options.data
def command(files: tuple[str, ...], **given: Any) -> int:
    """Fit a function plus Gaussian noise.

    A text input becomes indicators against its first label.
    """
    from mlfit.cli.run_and_write import deliver
    from mlfit.tasks.regress import regress

    return deliver(regress, files, given)
