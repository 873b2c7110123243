"""The plug-in's own scheduler, in the simulator: least remaining work, learned from the queries that end.

It is the twin of the jar's `Knowledge` and `LeastWork`, and `test_twins.py` ties the two.
"""
