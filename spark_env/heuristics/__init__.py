"""The compiled heuristic schedulers. docs/schedulers.md defines each."""

from spark_env.heuristics.registry import BASELINE, HEURISTICS, Heuristic, advise, run_heuristic

__all__ = ["BASELINE", "HEURISTICS", "Heuristic", "advise", "run_heuristic"]
