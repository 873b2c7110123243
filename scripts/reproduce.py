"""Run the paper's experiments. The same as `decima reproduce`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("reproduce"))
