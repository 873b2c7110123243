"""The heuristics, by the names that `--test_schemes` takes."""

from pkgutil import resolve_name

from spark_env.heuristics.heuristic import Heuristic

HEURISTICS: dict[str, Heuristic] = {
    name: resolve_name(f"spark_env.heuristics.{place}")
    for name, place in {
        "spark_fifo": "shares:SPARK_FIFO",
        "dynamic_partition": "shares:DYNAMIC_PARTITION",
        "sjf_cp": "sjf_cp:SJF_CP",
        "fair": "shares:FAIR",
        "naive_weighted_fair": "shares:NAIVE_WEIGHTED_FAIR",
        "weighted_fair": "shares:WEIGHTED_FAIR",
        "srpt": "srpt:SRPT",
        "random": "at_random:RANDOM",
        "tetris": "tetris:TETRIS",
        "graphene": "graphene:GRAPHENE",
        "just_in_time": "just_in_time:JUST_IN_TIME",
        "weighted_srpt": "by_weight:WEIGHTED_SRPT",
        "sptp": "by_weight:SPTP",
        "oldest_first": "oldest_first:OLDEST_FIRST",
        "edf": "by_deadline:EDF",
        "least_slack": "by_deadline:LEAST_SLACK",
        "mwkr": "mwkr:MWKR",
    }.items()
}

BASELINE = "dynamic_partition"
"""What rewards, validations and tables are relative to."""
