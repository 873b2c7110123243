"""Turns Spark event logs, Alibaba traces and decima-sim trace folders into workloads (docs/importing.md)."""
