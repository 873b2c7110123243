"""Training: agents turn units of work into gradients, and the trainer adds them in a fixed order."""
