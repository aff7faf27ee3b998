from typing import Any

from mlfit.cli import options


@options.command(
    "predict",
    """
    mlfit regress samples/faithful.csv -y waiting --save model.json
    printf 'eruptions\\n2.5\\n4\\n' | mlfit predict model.json
    """,
)
@options.saved_model
@options.files
@options.saved_level
@options.row_output
@options.group_by
@options.cell_rules
@options.layout
@options.jobs
def command(saved: str, files: tuple[str, ...], **given: Any) -> int:
    """Print each row with a saved model's predictions."""
    from mlfit.cli.file_checks import sources
    from mlfit.cli.run_and_write import Delivery
    from mlfit.tasks.predict import predict

    data, delivery = sources(files, [saved]), Delivery.taken_from(given)
    return delivery.stream(
        lambda settings: predict(settings, saved, data, given), [saved, *data], given["jobs"]
    )
