"""Calls each function of the `_compiled` on the path. `.ci/run` runs it on the oldest Python."""

import struct
import sys

import _compiled

CALLS = [
    (lambda: _compiled.split(b"", 0, b".", b",", False), None),
    (lambda: _compiled.split(b"1,2\n", 1, b".", b",", False), None),
    (
        lambda: _compiled.split(b"1.5\n", 1, b".", b",", False),
        ([(struct.pack("d", 1.5), b"", b"")], False),
    ),
    (lambda: _compiled.survey(b"a\nb\n", b"az"), (2, b"z")),
    (lambda: _compiled.pick(b"[]\n", 1, b".", b"a\n"), None),
    (lambda: _compiled.has_plain_quotes(b'"a"\n', b","), True),
    (lambda: _compiled.as_decimals(struct.pack("f", 0.1)), struct.pack("d", 0.1)),
    (lambda: _compiled.trim(b" a\n", struct.pack("i", 2))[:9], struct.pack("2i", 0, 1) + b"a"),
    (lambda: _compiled.holds_word(b"total\n", b"total"), True),
    (
        lambda: _compiled.decimal_units(struct.pack("d", 3), struct.pack("2d", 1, 3)),
        struct.pack("2d", 1, 3),
    ),
]

for call, expected in CALLS:
    assert call() == expected, (call(), expected)
    for shared in None, True, False:
        before = sys.getrefcount(shared)
        for _ in range(1000):
            call()
        assert abs(sys.getrefcount(shared) - before) < 100, f"references to {shared} are miscounted"
