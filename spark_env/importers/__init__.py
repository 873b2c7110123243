"""Turns Spark event logs, Alibaba traces, workflows and decima-sim trace folders into workloads."""
