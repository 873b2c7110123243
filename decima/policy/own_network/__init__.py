"""Runs a user's Keras model in place of the built-in network (docs/research/networks.md)."""
