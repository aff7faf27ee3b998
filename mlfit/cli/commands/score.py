from typing import Any

from mlfit.cli import likelihood_options as likelihood
from mlfit.cli import options


@options.command(
    "score",
    """
    mlfit classify samples/iris.csv -y Species --save model.json
    mlfit score model.json samples/iris.csv --require 'accuracy>0.9'
    """,
)
@options.saved_model
@options.files
@options.report_output
@likelihood.seen
@options.data
@options.dask
def command(saved: str, files: tuple[str, ...], **given: Any) -> int:
    """A saved model's loss on new data.

    The model's -g, -w, --where, --na, --unit, ranges and truncation apply unless given again.
    """
    from mlfit.cli.run_and_write import deliver
    from mlfit.tasks.score import score

    return deliver(
        lambda settings, data, **rest: score(settings, saved, data, **rest), files, given, [saved]
    )
