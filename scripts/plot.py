"""Draw saved results, learning curves or a job. The same as `decima plot`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("plot"))
