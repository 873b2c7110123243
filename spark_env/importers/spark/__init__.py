"""Turns Spark event logs into jobs."""
