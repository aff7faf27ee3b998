from typing import Any

from mlfit.catalogue import FAMILIES
from mlfit.cli import likelihood_options as likelihood
from mlfit.cli import options
from mlfit.cli.help import OUTPUT


@options.command(
    "simulate",
    """
    mlfit simulate -n 2,5,30 -p mean=3 -p variance=4
    mlfit simulate -n 4 --each | mlfit fit -c variance,variance.unbiased
    """,
)
@options.model_option(FAMILIES, "FAMILY", "By default a standard gaussian. One of")
@options.option(
    "-p", "--parameters", multiple=True, metavar="NAME=VALUE", help="A true parameter. Repeatable."
)
@options.option(
    "-n",
    "--sizes",
    multiple=True,
    metavar="N,...",
    help="Sizes of the datasets. [default: 2,5,10,30,100]",
)
@options.option(
    "--trials", metavar="N", help="Datasets of each size. [default: 100000, or 2000 by search]"
)
@likelihood.parameters
@likelihood.method
@options.components
@options.from_model("Take the family, the truth and the size from a saved fit.")
@options.seed
@options.level
@options.option(
    "--each",
    is_flag=True,
    section=OUTPUT,
    help="Print each dataset's estimates as CSV instead.",
)
@options.report_output
@options.plot
@options.jobs
@options.dask
def command(each: bool, **given: Any) -> int:
    """Measure bias by fitting many simulated datasets."""
    from mlfit.cli.run_and_write import Delivery
    from mlfit.tasks.simulate import each_dataset, measure, plan

    delivery, reads = Delivery.taken_from(given), [given["from_"]] if given["from_"] else []
    if each:
        return delivery.stream(
            lambda settings: each_dataset(plan(settings, **given)),
            reads,
            given["jobs"],
            given["seed"] is not None,
        )
    return delivery.report(lambda settings: measure(plan(settings, **given)), reads)
