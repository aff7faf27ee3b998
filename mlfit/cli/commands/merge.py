from typing import Any

import click

from mlfit.cli import options


@options.command(
    "merge",
    """
    seq 1 50 | mlfit fit --save a.json; seq 51 99 | mlfit fit --save b.json
    mlfit merge a.json b.json --save all.json
    """,
)
@click.argument(
    "models", nargs=-1, required=True, type=click.Path(readable=False), metavar="MODEL..."
)
@options.saved_level
@options.report_output
def command(models: tuple[str, ...], **given: Any) -> int:
    """Make one model from the models of shards.

    The result is what one fit over their rows, in this order, gives.
    """
    from mlfit.cli.run_and_write import Delivery
    from mlfit.report.atomic_files import locked
    from mlfit.tasks.merge import merge

    delivery = Delivery.taken_from(given)
    with locked(delivery.save):
        return delivery.report(
            lambda settings: merge(settings, *models, **given), [], replaceable=models
        )
