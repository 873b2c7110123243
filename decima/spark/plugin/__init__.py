"""Schedules a live Spark driver: the plug-in's Scala source, and the planner that it starts."""
