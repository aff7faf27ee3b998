from typing import Any

import click

from mlfit.catalogue import LOSSES
from mlfit.cli import options


@options.command(
    "loss",
    """
    printf 'y,f\\n1,1.5\\n3,2\\n' | mlfit loss squared -y y --predicted f
    printf 'y,cat,dog\\ncat,.9,.1\\n' | mlfit loss cross-entropy -y y --predicted cat,dog
    """,
)
@click.argument("kind", type=click.Choice(LOSSES, case_sensitive=False), metavar="KIND")
@options.files
@options.columns_option("-y", "--target", help="What happened. The density loss has none.")
@options.columns_option(
    "--predicted", required=True, help="The predicted values, probabilities or densities."
)
@options.report_output
@options.data
def command(kind: str, files: tuple[str, ...], **given: Any) -> int:
    """The loss of another program's predictions.

    KIND is squared, cross-entropy or density.
    """
    from mlfit.cli.run_and_write import deliver
    from mlfit.tasks.loss import loss

    return deliver(lambda settings, data, **rest: loss(settings, kind, data, **rest), files, given)
