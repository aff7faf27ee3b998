from typing import Any

from mlfit.cli import options


@options.command("sample", "mlfit fit samples/iris.csv -f json | mlfit sample - -n 5 --seed 1")
@options.saved_model
@options.option("-n", "rows", required=True, metavar="N", help="How many rows to draw.")
@options.seed
@options.row_output
@options.jobs
def command(saved: str, rows: int, seed: int | None, jobs: int | None, **given: Any) -> int:
    """Draw rows from a saved distribution."""
    from mlfit.cli.run_and_write import Delivery
    from mlfit.tasks.sample import sample

    return Delivery.taken_from(given).stream(
        lambda settings: sample(settings, saved, rows, seed), [saved], jobs
    )
