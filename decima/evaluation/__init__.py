"""Runs schedulers on the same episodes, and reports how they compare."""
