"""Measurements of speed, memory and the quality of schedules."""
