from typing import Any

from mlfit.cli import likelihood_options as likelihood
from mlfit.cli import options
from mlfit.errors import UsageError


@options.command(
    "check",
    """
    mlfit fit samples/morley.csv -c Speed --where Expt=2 --save baseline.json
    mlfit check baseline.json samples/morley.csv --where Expt=3 --tolerance 5%
    """,
)
@options.saved_model
@options.files
@options.from_model("Take the new fit from this saved model instead of from data.")
@options.option(
    "--alpha",
    type=float,
    default=0.01,
    metavar="P",
    help="Chance of any false alarm in the run. [default: 0.01]",
)
@options.option(
    "--tolerance", default="0", metavar="5%", help="Drift only counts if significantly beyond this."
)
@options.option(
    "--direction",
    default="both",
    metavar="up|down|both",
    help="Which changes count. [default: both]",
)
@options.option(
    "--only", multiple=True, metavar="NAME", help="Test only these parameters, such as mean."
)
@options.option(
    "--fail-on",
    multiple=True,
    metavar="NAME",
    help="Also exit 1 on these faults in the data: new-label, missing, range, rows.",
)
@options.saved_level
@options.report_output
@options.plot
@likelihood.seen
@options.data
@options.dask
def command(saved: str, files: tuple[str, ...], **given: Any) -> int:
    """Test whether new data has drifted from a saved model.

    Exits 1 on drift. The model's -g, -w, --where, --na, --unit, ranges and truncation apply
    unless given again.
    """
    from mlfit.cli.file_checks import sources
    from mlfit.cli.run_and_write import Delivery
    from mlfit.tasks.check import check

    other = given["from_"]
    if saved == other == "-":
        raise UsageError("standard input can be read only once")
    data = list(files) if other else sources(files, [saved])
    reads = [saved, *data, *filter(None, [other])]
    return Delivery.taken_from(given).report(
        lambda settings: check(settings, saved, data or None, **given), reads
    )
