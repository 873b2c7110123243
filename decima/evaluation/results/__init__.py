"""The files in which an evaluation is kept."""
