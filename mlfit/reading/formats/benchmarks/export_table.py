"""An export's measurements as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.reading.formats.benchmarks.measurements import NAME, SECONDS, Measurements
from mlfit.reading.formats.columnar import ColumnarTable
from mlfit.reading.options import ReadOptions


class ExportTable(ColumnarTable):
    """Columns are made when they are read, since other files have a say in the names."""

    row_word = "measurement"

    def __init__(self, found: Measurements) -> None:
        self.export = self._found = found
        self._settings = {each: dict(each.settings) for each in dict.fromkeys(found.benchmarks)}
        self._metrics = dict.fromkeys([SECONDS, *(key for row in found.rows for key in row)])
        settings = (key for each in self._settings.values() for key in each)
        self._keys = list(dict.fromkeys([NAME, *self._metrics, *settings]))
        texts = {key for row in found.rows for key, cell in row.items() if isinstance(cell, str)}
        self._numbers = self._metrics.keys() - texts
        types = (pa.float64() if key in self._numbers else pa.string() for key in self._keys)
        super().__init__(pa.schema(zip(self._keys, types, strict=True)), self._read, ReadOptions())
        self.notices += found.all_notices()
        listed = {NAME, *self._metrics} - found.unlisted
        self.unlisted = {at for at, key in enumerate(self._keys) if key not in listed}

    def _read(self, places: Sequence[int], rows: int) -> list[Any]:
        keys = [self._keys[at] for at in places]
        return [pa.RecordBatch.from_arrays(list(map(self._column, keys)), names=keys)]

    def _column(self, key: str) -> Arrow:
        found = self._found
        if key == NAME:
            return arrow.from_strings([found.names.get(b, b.name) for b in found.benchmarks])
        if key not in self._metrics:
            return arrow.from_strings([self._settings[b].get(key, "") for b in found.benchmarks])
        cells = [row.get(key) for row in found.rows]
        if key not in self._numbers:
            return arrow.from_strings(["" if cell is None else str(cell) for cell in cells])
        values = np.array(cells, float)
        return arrow.from_numbers(values, np.isfinite(values))
