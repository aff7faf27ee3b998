"""A stream of rows as a DataFrame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mlfit.core.data.variables import Coded
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.row_stream import Copied, Stream, StreamColumn


@quietly
def frame_of(stream: Stream) -> pd.DataFrame:
    columns = [_joined(parts) for parts in zip(*stream.blocks, strict=True)]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(list(stream.names), axis=1)


def _joined(parts: Sequence[StreamColumn]) -> Any:
    def values(part: StreamColumn) -> Any:
        if isinstance(part, Coded):
            return np.array([*part.names, None], object)[part.codes]
        return part.strings.to_numpy(zero_copy_only=False) if isinstance(part, Copied) else part

    column = np.concatenate(list(map(values, parts)))
    return _as_numbers(column) if isinstance(parts[0], Copied) else column


def _as_numbers(cells: Any) -> Any:
    """Copied cells become numbers if all plainly are. A code such as 007 stays text."""
    text = pd.Series(cells)
    if not text.str.fullmatch(r"(-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?)?").all():
        return cells
    return (
        text.astype(int)
        if text.str.fullmatch(r"-?\d+").all()
        else np.where(cells == "", "nan", cells).astype(float)
    )
