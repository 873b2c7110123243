"""What any part may need: errors, limits, notes, settings, keyed randomness and reading text."""
