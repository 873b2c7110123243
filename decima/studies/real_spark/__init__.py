"""Checks the simulator against real Spark. It needs the `spark` extra and Java 17."""
