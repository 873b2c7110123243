"""Tune the heuristics for a workload. The same as `decima tune`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("tune"))
