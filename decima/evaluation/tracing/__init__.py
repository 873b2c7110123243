"""One episode in detail: each decision, and each task."""
