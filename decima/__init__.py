"""Decima: a scheduler for Spark-style DAG jobs, learned by reinforcement learning."""

import importlib.util
from typing import TYPE_CHECKING, Any

from decima.support.version import __version__ as __version__

if TYPE_CHECKING:
    from decima.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        """Load the API on first use. It loads numba, which `--help` must not wait for."""
        # `from decima import module` asks here before it imports.
        if name == "__all__" or not (name.startswith("_") or importlib.util.find_spec(f"decima.{name}")):
            api = importlib.import_module("decima.api")
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'decima' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
