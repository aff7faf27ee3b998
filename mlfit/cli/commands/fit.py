from typing import Any

from mlfit.cli import options


@options.command(
    "fit",
    """
    mlfit fit samples/penguins.csv -c body_mass_g -g species
    seq 10 | mlfit fit --get variance.unbiased
    mlfit fit times.csv -c ms --require 'mean.upper<200' --save baseline.json
    """,
)
@options.files
@options.columns
@options.model_option(
    options.FAMILIES, "FAMILY", "By default gaussian for numbers and categorical for text. One of"
)
@options.fix
@options.option(
    "--smoothing", type=float, default=0.0, metavar="A", help="Add A to each label's count."
)
@options.level
@options.report_output
@options.data
def command(files: tuple[str, ...], **given: Any) -> int:
    """Fit a distribution to each column.

    Several files are one dataset. With no FILE, or with -, read standard input.
    """
    from mlfit.cli.delivery import deliver
    from mlfit.tasks.fit import fit

    return deliver(fit, files, given)
