"""The files in which an evaluation is kept (docs/reference/formats.md)."""
