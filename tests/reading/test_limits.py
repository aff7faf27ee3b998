"""Each limit holds up to its value and refuses past it. Most are lowered, to keep this quick."""

import pytest


@pytest.mark.parametrize("filler", ["a" * 2000, '"' + "a\n" * 1000 + '"', '"' + "a\n" * 1000])
def test_a_record_past_the_limit_is_refused(refusal, small_chunks, monkeypatch, filler):
    monkeypatch.setattr("mlfit.limits.RECORD_BYTES", 1500)
    assert "line 3: the record is past the limit" in refusal(f"k,x\na,1\n{filler},2\nb,3\n")


def test_the_limit_on_a_record_is_16_mib(refusal):
    assert "16 MiB" in refusal(b"1" * ((16 << 20) + 1))


@pytest.mark.parametrize("mark", ", ")
def test_columns_are_limited(read, refusal, monkeypatch, mark):
    monkeypatch.setattr("mlfit.limits.COLUMNS", 50)
    assert read(f"{mark.join('5' * 50)}\n" * 2, "-c 50").columns == {"50": 5}
    assert "limit of 50 columns" in refusal(f"{mark.join('5' * 51)}\n" * 2, "-c 50")


def test_labels_are_limited(read, refusal, monkeypatch):
    monkeypatch.setattr("mlfit.limits.LABELS", 3)
    assert read("k\na\nb\nc\n", "-c k").n == {"k": 3}
    assert "limit of 3 labels" in refusal("k\na\nb\nc\nd\n", "-c k")


def test_groups_are_limited(cli, refusal, monkeypatch):
    monkeypatch.setattr("mlfit.limits.GROUPS", 2)
    assert cli("fit -g g --get mean", "g,x\na,1\nb,2\n").values == [1, 2]
    assert "limit of 2" in refusal("g,x\na,1\nb,2\nc,3\n", "-g g")
