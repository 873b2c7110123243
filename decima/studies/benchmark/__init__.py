"""Measurements of speed and memory. docs/benchmarks.md gives the method and the current figures."""
