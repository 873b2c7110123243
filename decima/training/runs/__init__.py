"""What surrounds the algorithm: a run's recipe, its folder, and resuming it."""
