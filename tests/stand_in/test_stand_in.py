import subprocess
import sys
from pathlib import Path


def test_everything_runs_on_the_stand_in_device():
    """To run some of the cases: pytest tests/stand_in/cases.py -k gcn"""
    cases = Path(__file__).with_name("cases.py")
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", cases]
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
