"""Compare schedulers on the same jobs. The same as `decima evaluate`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("evaluate"))
