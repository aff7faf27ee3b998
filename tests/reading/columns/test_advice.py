"""Advice, pasted into a shell as it was printed, gives the clean table's result."""

import csv
import io
import random
import re
import shutil
import subprocess
from statistics import fmean

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
# An option, with the one shell word that follows it if it takes a value.
ADVICE = re.compile(
    r"--(?:(?:na|unit|decimal|thousands) (?:\$?'[^']*'|\\'|[^\s'])+|skip-bad|header|skip-rows)"
)
PIECES = ["not asked in this wave", "n.d.", "'", '"', "$HOME", "`id`", "\\", "!", "*", "-x", "[b]"]
PIECES += ["  ", ";", "é", "e\u0301", "\t", "\n", "\x1b[0m", "\u200b", "&", "無"]


def with_words(rng, values):
    cells = list(map(str, values))
    for _ in range(rng.randint(1, 2)):
        word = rng.choice("xy") + "".join(rng.choices(PIECES, k=rng.randint(1, 6))) + "z"
        cells.insert(rng.randint(0, len(cells)), word)
    return cells


def with_times(rng, values):
    others = rng.sample(range(len(values)), 3)
    return [
        rng.choice([f"{value / 1000} s", f"{value}000us", value]) if at in others else f"{value} ms"
        for at, value in enumerate(values)
    ]


def with_some_units(rng, values):
    dress = rng.choice(["${}", "{}%", "{} kg", '{}"'])
    return [dress.format(value) if at % 4 == 1 else value for at, value in enumerate(values)]


def with_late_decimal_commas(rng, values):
    return [*values * 12, *(f"{value},0" for value in values)]


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize(
    "spoil", [with_words, with_times, with_some_units, with_late_decimal_commas]
)
def test_pasted_advice_gives_the_clean_result(cli, small_chunks, spoil, seed):
    rng = random.Random(seed)
    values = [rng.randint(1, 5000) for _ in range(12)]
    text, has_header = io.StringIO(), seed % 3 > 0
    rows = [(cell, at % 7, at % 5) for at, cell in enumerate(spoil(rng, values))]
    csv.writer(text, delimiter=";", lineterminator="\n").writerows(
        [("x", "a", "b")] * has_header + rows
    )
    pasted = []
    for _ in range(4):
        echoed = subprocess.run(
            ["bash", "-c", rf"printf '%s\0' fit -c 1 --get mean {' '.join(pasted)}"],
            capture_output=True,
            check=True,
        )
        ran = cli(echoed.stdout.decode().split("\0")[:-1], text.getvalue())
        if ran.status == 0:
            break
        advice = ADVICE.search(ran.err)
        assert advice, ran.err
        pasted.append(advice[0])
    assert ran.values == [pytest.approx(fmean(values))], pasted


def test_the_advice_of_a_warning_names_every_spelling(cli):
    text = "k,x\nNA,1\nnull,2\nUS,3\n#N/A,4\nUS,5\nFR,6\n"
    advice = " ".join(ADVICE.findall(cli("fit -c k", text).err))
    assert cli(f"fit -c k {advice} --strict --get n", text).values == [3]
