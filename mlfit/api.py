"""The Python API: the commands as functions. `mlfit/__init__.py` lists what is public."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from importlib.util import find_spec
from inspect import BoundArguments, Parameter, Signature, signature
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfit.catalogue import VIEWS
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.panels import Panel
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, nulled
from mlfit.core.results.row_stream import Stream
from mlfit.core.results.select import Path
from mlfit.core.spec.option import declared
from mlfit.core.spec.spec import SEEN_OPTIONS
from mlfit.errors import InputError, UsageError, extra, quoted, suggestion
from mlfit.modelfile.write import document
from mlfit.options import Layout, Output, Rows, options_of
from mlfit.pipeline.arguments import Reading, without
from mlfit.pipeline.look_up import look_up
from mlfit.pipeline.parsers import choice
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_models import ModelSource, Saved
from mlfit.reading.text.streams import is_open_file, is_path
from mlfit.report.atomic_files import Staging
from mlfit.report.formats import Style
from mlfit.report.keywords import as_keywords, naming_keywords
from mlfit.report.pages.terminal import Terminal
from mlfit.report.tables.long_and_wide import long_table, rows_of
from mlfit.tasks import check as _check
from mlfit.tasks import classify as _classify
from mlfit.tasks import compare as _compare
from mlfit.tasks import diff as _diff
from mlfit.tasks import fit as _fit
from mlfit.tasks import loss as _loss
from mlfit.tasks import merge as _merge
from mlfit.tasks import predict as _predict
from mlfit.tasks import regress as _regress
from mlfit.tasks import sample as _sample
from mlfit.tasks import score as _score
from mlfit.tasks import show as _show
from mlfit.tasks import simulate as _simulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Every function that reads data takes these. The command's own options are in its signature.
_SHARED = {*declared(Rows, Layout), "level", "jobs"}


class Document:
    """A command's results. One from a fit is also a model, for `predict`, `score` and the rest."""

    def __init__(self, report: Report, again: Callable[[Settings], Report] | None = None) -> None:
        self._report = report
        self._again = again  # so that a document which is never drawn pays nothing for a picture

    @naming_keywords
    def get(self, path: str) -> Any:
        """The value at a path such as `variance.unbiased`; a list, for several results."""
        found, notices = look_up(Path.parse(str(path)), self._report)
        _warn(notices)
        values = nulled(found).tolist()
        return values[0] if len(values) == 1 else values

    def to_frame(self) -> pd.DataFrame:
        """The long table of `-f csv`: a row for each parameter and statistic."""
        import pandas as pd

        table = long_table(self._report)
        return pd.DataFrame(list(rows_of(table)), columns=table.names)

    @naming_keywords
    def plot(self, view: str = "fit") -> Figure:
        """The picture of `--plot`, as a matplotlib figure. It reads and fits the data again."""
        view = choice(view, "view", *VIEWS)
        if find_spec("matplotlib") is None:
            raise InputError(f"plot() needs matplotlib, which is in {extra('plot')}")
        from mlfit.report.drawing.image import figure_of

        return figure_of(self._panels(view))

    @quietly
    def _panels(self, view: str) -> Sequence[Panel]:
        command = self._report.command
        if command in ("score", "loss") or (
            command in ("simulate", "check", "diff") and view != "fit"
        ):
            raise UsageError(f"{command} has no picture for view={view!r}")
        if self._again:
            report = self._again(Settings(panels=True, view=view))
            if b"".join(document(report)) != b"".join(document(self._report)):
                raise InputError("the data has changed since this fit; fit it again to draw it")
            return report.panels
        from mlfit.plots.saved import saved_panels

        is_drawable = view == "fit" and command not in ("simulate", "check", "diff")
        if panels := is_drawable and saved_panels(Saved(self._report, "the model")):
            return panels
        raise UsageError(
            f"view={view!r} needs the rows, which a model that was loaded, merged or read from a "
            "stream does not have; fit a path or a table, and plot that"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON document, whole or not at all."""
        with Staging() as staging:
            staging.write(path, document(self._report))
            staging.commit()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the results, and never the data."""
        return {**vars(self), "_again": None}

    def __repr__(self) -> str:
        return self._page("table")

    def _repr_html_(self) -> str:
        return self._page("html")

    def _page(self, kind: str) -> str:
        pieces, _ = Style(kind, 6, False, Terminal(), False).whole(self._report)
        return b"".join(pieces).decode().rstrip()


def _shared(name: str) -> set[str]:
    options = options_of(name).keys()
    return {*_SHARED, *options & {*SEEN_OPTIONS, "dask"}} if "group_by" in options else set()


def _signature(task: Callable[..., Any], name: str) -> Signature:
    """The task's arguments, and then its command's options as keywords."""
    arguments, shared = list(signature(task).parameters.values())[1:-1], _shared(name)
    own = [
        Parameter(each, Parameter.KEYWORD_ONLY, default=option.kind.default or None)
        for each, option in without(options_of(name), *declared(Output), *shared).items()
    ]
    rest = [Parameter("shared", Parameter.VAR_KEYWORD)] if shared else []
    return Signature([*arguments, *own, *rest], return_annotation=Document)


def _require_known(name: str, keywords: Iterable[str], arguments: Iterable[str] = ()) -> None:
    known = [*without(options_of(name), *declared(Output)), *_shared(name), *arguments]
    for each in {*keywords} - {*known}:
        raise UsageError(f"there is no option {quoted(each)}.{suggestion(each, known)}")


def _documented(task: Callable[..., Report], name: str) -> Callable[..., Document]:
    public = _signature(task, name)

    @naming_keywords
    @wraps(task)
    def function(*args: Any, **kwargs: Any) -> Document:
        _require_known(name, kwargs, public.parameters.keys() - {"shared"})
        try:
            call = public.bind(*args, **kwargs)
        except TypeError as error:
            raise UsageError(f"{name}: {error}") from None

        def run(settings: Settings) -> Report:
            own = public.bind(*args, **kwargs)
            _name_given_values(own)
            return task(settings, *own.args, **own.kwargs)

        report = run(Settings())
        errors = [
            Notice(each.error.code, each.failure) for each in report.table.failures() if each.error
        ]
        if len(errors) == len(report.results):
            raise InputError(errors[0].message)
        _warn([*report.warnings, *errors])
        if name == "simulate":
            kwargs["seed"] = report.results[0].statistics["seed"]
        is_spent = name == "merge" or _is_read_once(
            [call.arguments.get(each) for each in ("data", "from_", "old", "new")]
        )
        return Document(report, None if is_spent else run)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "mlfit"
    function.__signature__ = public  # type: ignore[attr-defined]
    return function


def _is_read_once(data: Any) -> bool:
    if isinstance(data, list | tuple):  # of values, if the first is a number
        return bool(data) and not isinstance(data[0], int | float) and any(map(_is_read_once, data))
    if is_path(data):
        return bool(
            data == "-"
            or (os.path.exists(data) and not (os.path.isfile(data) or os.path.isdir(data)))
        )
    return is_open_file(data) or isinstance(data, Iterator) or hasattr(data, "read_next_batch")


def _name_given_values(call: BoundArguments) -> None:
    """A Series or an array given as `target` or `weights` becomes a column of the data."""
    shared = call.arguments.get("shared", {})
    holders = {"target": call.arguments, "weights": shared}
    given = {key: each[key] for key, each in holders.items() if _holds_values(each.get(key))}
    if given and "data" in call.arguments:
        from mlfit.reading.given_columns import with_columns

        others = {key: shared[key] for key in shared.keys() - given.keys()}
        options = Reading.of(others).options
        call.arguments["data"], names = with_columns(call.arguments["data"], given, options)
        for key, columns in names.items():
            holders[key][key] = columns


def _holds_values(value: Any) -> bool:
    if not (hasattr(value, "__array__") and np.ndim(value)):
        return False
    import pandas as pd

    return not isinstance(value, pd.Index)  # which, like a list, names columns


def _measured(plan: Callable[..., _simulate.Plan]) -> Callable[..., Report]:
    return wraps(plan)(lambda *args, **kwargs: _simulate.measure(plan(*args, **kwargs)))


fit = _documented(_fit.fit, "fit")
compare = _documented(_compare.compare, "compare")
regress = _documented(_regress.regress, "regress")
classify = _documented(_classify.classify, "classify")
loss = _documented(_loss.loss, "loss")
diff = _documented(_diff.diff, "diff")
simulate = _documented(_measured(_simulate.plan), "simulate")
merge = _documented(_merge.merge, "merge")
score = _documented(_score.score, "score")
check = _documented(_check.check, "check")


@naming_keywords
def load(path: str | os.PathLike[str]) -> Document:
    """Read a saved model."""
    return Document(_show.show(Settings(), path))


@naming_keywords
def predict(model: ModelSource, data: Any, **shared: Any) -> pd.DataFrame:
    """Each input row, followed by the model's outputs for it. A DataFrame keeps its index."""
    import pandas as pd

    _require_known("predict", shared)
    if not isinstance(data, pd.DataFrame | pd.Series):
        return _frame(_predict.predict(Settings(), model, data, **shared))
    outputs = _frame(_predict.predict(Settings(), model, data, copy=False, **shared))
    inputs = (
        data
        if isinstance(data, pd.DataFrame)
        else data.to_frame("1" if data.name is None else data.name)
    )
    return pd.concat([inputs, outputs.set_axis(data.index)], axis=1)


@naming_keywords
def sample(
    model: ModelSource, n: int, *, seed: int | None = None, truncated: Any = None
) -> pd.DataFrame:
    """`n` rows drawn from a saved distribution, under its column names."""
    return _frame(_sample.sample(Settings(), model, n=n, seed=seed, truncated=truncated))


def _frame(stream: Stream) -> pd.DataFrame:
    from mlfit.report.tables.dataframe import frame_of

    frame = frame_of(stream)
    _warn(stream.warnings)
    return frame


def _warn(notices: Iterable[Notice]) -> None:
    for notice in notices:
        if not notice.is_note:  # which a program that turns warnings into errors must survive
            warnings.warn(f"mlfit: {as_keywords(notice.message)}", stacklevel=4)
