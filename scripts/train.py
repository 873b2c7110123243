"""Train a scheduler. The same as `decima train`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("train"))
