"""Measure speed, memory and schedules. The same as `decima benchmark`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("benchmark"))
