"""The seeded calibrations keep the promises of docs/calibration.md."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[1] / "benchmarks" / "calibration.py"


def test_false_alarms_are_rare_and_real_changes_are_caught():
    printed = subprocess.run(
        [sys.executable, SCRIPT, "2000"], capture_output=True, check=True
    ).stdout
    false_alarms, (shift, spread), _ = (
        [float(each) for each in re.findall(rb"([\d.]+)%", table)]
        for table in re.split(rb"\r?\n\r?\n", printed)
    )
    assert len(false_alarms) == 12
    assert max(false_alarms) <= 1.2
    assert shift >= 80
    assert spread >= 40


@pytest.fixture(scope="module")
def diff_script():
    return runpy.run_path(str(SCRIPT.with_name("diff_calibration.py")))


@pytest.mark.parametrize(
    ("draw", "design", "least", "most"),
    [
        ("skewed", {"rows": 30}, 0, 0.015),
        ("heavy", {"rows": 30}, 0, 0.015),
        ("autocorrelated", {"rows": 30}, 0, 0.025),
        ("autocorrelated", {"rows": 100, "quantile": 0.75}, 0, 0.015),
        ("lognormal_offsets", {"runs": (5, 5)}, 0, 0.015),
        ("lognormal_offsets", {"runs": (12, 1)}, 0, 0.015),
        ("gaussian", {"rows": 30, "shift": 1}, 0.65, 1),
    ],
)
def test_diff_keeps_its_rates(diff_script, draw, design, least, most):
    assert least <= diff_script["alarms"](diff_script[draw], 4_000, **design) <= most
