"""The compiled heuristic schedulers. docs/schedulers.md defines each."""

from spark_env.heuristics.registry import HEURISTICS, Heuristic, decide, run_heuristic

__all__ = ["HEURISTICS", "Heuristic", "decide", "run_heuristic"]
