"""Runs pure functions in other processes: on this machine, or on the workers of a Dask cluster."""
