"""Schedulers of every kind by name, with their parameters and their tuning."""
