"""Forks of a simulation whose future is drawn from what a scheduler may know."""
