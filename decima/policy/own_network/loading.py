"""Imports a user's network. A file only ever names one, and the user has to name it again."""

import functools
import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from decima.policy.settings import Architecture
from spark_env.support.errors import InputError, printable
from spark_env.support.users_code import import_users_class

if TYPE_CHECKING:
    from decima.policy.own_network.model import KerasNetwork


def check_network_given(path: object, architecture: Architecture, given: Collection[object]) -> None:
    if not (architecture.is_built_in or architecture.network in given):
        name = printable(architecture.network)
        raise InputError(
            f"{path}: is for the network {name}. A file can import no code, so if you trust that class, "
            f"give --network {name}. Lookahead and the plug-in take only the built-in network"
        )


def keras_network(architecture: Architecture) -> "KerasNetwork":
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # It is slower on small batches.
    return _built(import_users_class(architecture.network, "network"), architecture)


@functools.cache
def _built(kind: type, architecture: Architecture) -> "KerasNetwork":
    """The class is part of the key, as a notebook may define it again under the same name."""
    from decima.policy.own_network.model import KerasNetwork

    return KerasNetwork(kind, architecture)
