"""Workloads, the compiled cluster simulator and the heuristic schedulers. Never imports TensorFlow."""
