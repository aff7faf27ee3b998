import dataclasses

import pytest

from mlfit import records


@pytest.mark.parametrize("dataclass", [records.dataclass, dataclasses.dataclass])
def test_it_compares_and_shows_fields_as_the_standard_one_does(dataclass):
    @dataclass(frozen=True)
    class Point:
        x: int
        note: str = dataclasses.field(default="", compare=False, repr=False)

    @dataclass(frozen=True)
    class Other(Point):
        pass

    assert len({Point(1, "a"), Point(1, "b"), Point(2), Other(1)}) == 3
    assert dataclasses.replace(Point(1), x=2) == Point(2) != 2
    assert repr(Point(1, "a")).endswith(".Point(x=1)")
