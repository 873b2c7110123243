"""Imports a user's network. A file only ever names one, and the user has to name it again."""

import functools
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from decima.policy.checkpoint import load_checkpoint
from decima.policy.settings import Architecture
from decima.policy.weights import Policy
from spark_env.support.errors import InputError, printable
from spark_env.support.users_code import import_users_class

if TYPE_CHECKING:
    from decima.policy.own_network.model import KerasNetwork

WEIGHT_LAYOUT = "weight_layout"


def check_network_given(path: object, architecture: Architecture, given: Collection[object]) -> None:
    if not (architecture.is_built_in or architecture.network in given):
        name = printable(architecture.network)
        raise InputError(
            f"{path}: is for the network {name}. A file can import no code, so if you trust that class, "
            f"give --network {name}. Lookahead and the plug-in take only the built-in network, "
            "and a teacher must have that or its pupil's"
        )


def runnable_policy(path: Path, given: Collection[object]) -> Policy:
    """Load a checkpoint of the built-in network, or of one that the user has given."""
    policy, metadata, _ = load_checkpoint(path)
    check_network_given(path, policy.architecture, given)
    if not policy.architecture.is_built_in:
        network = keras_network(policy.architecture)
        is_alike = metadata.get(WEIGHT_LAYOUT, network.weight_layout) == network.weight_layout
        if not is_alike or len(policy.weights) != network.size:
            raise InputError(
                f"{path}: its weights do not fit {network.name}, whose layers have been changed, renamed or "
                "reordered since it was trained"
            )
    return policy


def network_metadata(architecture: Architecture) -> dict[str, list[str]]:
    return {} if architecture.is_built_in else {WEIGHT_LAYOUT: keras_network(architecture).weight_layout}


def keras_network(architecture: Architecture) -> "KerasNetwork":
    if "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # As in an agent.
    return _built(import_users_class(architecture.network, "network"), architecture)


@functools.cache
def _built(kind: type, architecture: Architecture) -> "KerasNetwork":
    """The class is part of the key, as a notebook may define it again under the same name."""
    from decima.policy.own_network.model import KerasNetwork

    return KerasNetwork(kind, architecture)
