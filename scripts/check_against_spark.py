"""Compare the simulator with real Spark. The same as `decima check_against_spark`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("check_against_spark"))
