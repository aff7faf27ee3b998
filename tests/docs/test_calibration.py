"""The seeded calibration keeps the promise that docs/drift.md makes."""

import re
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "benchmarks" / "calibration.py"


def test_false_alarms_are_rare_and_real_changes_are_caught():
    printed = subprocess.run([sys.executable, SCRIPT], capture_output=True, check=True).stdout
    false_alarms, (shift, spread), _ = (
        [float(each) for each in re.findall(rb"([\d.]+)%", table)]
        for table in re.split(rb"\r?\n\r?\n", printed)
    )
    assert len(false_alarms) == 12
    assert max(false_alarms) <= 1.2
    assert shift >= 80
    assert spread >= 40
