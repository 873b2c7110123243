"""Decima: a scheduler for Spark-style DAG jobs, learned by reinforcement learning."""

__version__ = "0.1.0"
