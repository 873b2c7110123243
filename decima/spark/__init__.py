"""For real Spark: advice from event logs, and the plug-in that schedules a driver."""
