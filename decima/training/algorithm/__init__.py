"""The learning algorithm, from episodes and returns to the update. It knows nothing of files."""
