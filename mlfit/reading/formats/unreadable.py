"""Formats that mlfit does not read, known by their first bytes so as to refuse them by name."""

from __future__ import annotations

import re

from mlfit.errors import InputError

_EXPORT = "export the table as CSV or Parquet"
_UNPACK = "unpack it first"
_FORMATS = (
    (rb"\xd0\xcf\x11\xe0", "an old or encrypted Excel file", "save it as plain .xlsx or CSV"),
    (rb"PK\x03\x04.{26}mimetype", "an OpenDocument file", "save it as .xlsx or CSV"),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb".{8}DUCK.\0", "a DuckDB database", _EXPORT),
    (rb"\x89HDF\r\n|CDF[\x01\x02]", "an HDF5 or NetCDF file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy file", _EXPORT),
    (rb"\x80[\x04\x05]\x95", "a Python pickle", _EXPORT),
    (rb"RD[AX][23]\n|X\n\0\0\0", "an R data file", _EXPORT),
    (rb"\$FL[23]@", "an SPSS file", _EXPORT),
    (rb"<stata_dta>", "a Stata file", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"ORC[^\0]*\0", "an ORC file", _EXPORT),
    (rb"FEA1\0", "Feather of version 1", "save it as version 2, or as Parquet"),
    (rb"%PDF-\d", "a PDF", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff", "a picture", _EXPORT),
    (rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18", "a 7z, RAR or LZ4 archive", _UNPACK),
    (rb"version https://git-lfs", "a Git LFS pointer", "git lfs pull fetches the data"),
)
OTHER_MARKUP = f"this is HTML or XML; {_EXPORT}; --input-format csv reads it as it is"


def refuse_unreadable(start: bytes) -> None:
    for pattern, name, remedy in _FORMATS:
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"this is {name}; {remedy}")
