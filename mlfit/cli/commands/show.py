from typing import Any

from mlfit.cli import likelihood_options as likelihood
from mlfit.cli import options


@options.command("show", "mlfit fit samples/morley.csv -c Speed -f json | mlfit show - --get mean")
@options.saved_model
@likelihood.derive
@options.report_output
def command(saved: str, derive: tuple[str, ...], **given: Any) -> int:
    """Print a saved model."""
    from mlfit.cli.run_and_write import Delivery
    from mlfit.tasks.show import show

    return Delivery.taken_from(given).report(
        lambda settings: show(saved, derive), [], replaceable=[saved]
    )
