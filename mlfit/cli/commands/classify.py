from typing import Any

from mlfit.catalogue import CLASSIFIERS
from mlfit.cli import likelihood_options as likelihood
from mlfit.cli import options


@options.command(
    "classify",
    """
    mlfit classify samples/iris.csv -y Species -m lda --folds 5
    mlfit classify samples/penguins.csv -y sex -x body_mass_g,species -m softmax
    """,
)
@options.files
@options.columns_option(
    "-y", "--target", required=True, help="The class or, for softmax, a probability for each class."
)
@options.inputs
@options.model_option(CLASSIFIERS, "KIND", "By default qda. One of")
@options.option(
    "--shrinkage",
    type=float,
    default=0.0,
    metavar="S",
    help="Shrink covariances toward their diagonal, from 0 to 1.",
)
@options.ridge
@options.option(
    "--folds", type=int, metavar="K", help="Also cross-validate, on K stratified folds."
)
@options.option(
    "--seed", type=int, metavar="N", help="Seed of the folds and the bootstrap. [default: 0]"
)
@likelihood.derive
@options.level
@likelihood.intervals
@options.report_output
@options.plot
@options.view
@options.data
@options.dask
def command(files: tuple[str, ...], **given: Any) -> int:
    """Fit the probability of each class."""
    from mlfit.cli.run_and_write import deliver
    from mlfit.tasks.classify import classify

    return deliver(classify, files, given)
