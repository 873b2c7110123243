"""Turn Spark event logs or traces into a workload file. The same as `decima import`."""

from decima.cli import run_script

if __name__ == "__main__":
    raise SystemExit(run_script("import"))
