"""Show a workload's sizes, shapes and load. The same as `decima summary`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("summary"))
