"""Measurements of Decima itself: its speed, its accuracy on real Spark, and the paper's experiments."""
