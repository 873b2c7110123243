"""Scheduling by playing answers out on drawn futures."""
