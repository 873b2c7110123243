"""The command line. Each command's module is imported only once its flags have been parsed."""

from decima.cli.dispatch import main, run_script

__all__ = ["main", "run_script"]
