"""Checkpoints: arrays and JSON metadata in an .npz file (docs/reference/formats.md)."""

import dataclasses
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.settings import Architecture
from decima.policy.weights import Policy, as_layers, layer_shapes
from decima.policy.without_later_settings import with_implied_architecture
from decima.support.arrays import read_arrays, write_arrays
from decima.support.files import shipped_folder
from spark_env.support.errors import InputError, located, shown
from spark_env.support.notices import notice_once
from spark_env.support.text_files import check_format, read_json

FORMAT = 1
FEATURES_VERSION = 1
"""The version of the way that blocks of features reach the network. A new block does not raise it."""
_WEIGHTS = "weights"


class Checkpoint(NamedTuple):
    """A policy, and what its file holds beside it."""

    policy: Policy
    metadata: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    """What a run needs to resume, beyond the policy."""


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    policy = checkpoint.policy
    metadata = checkpoint.metadata | {
        "format": FORMAT,
        "features": FEATURES_VERSION,
        "architecture": dataclasses.asdict(policy.architecture),
    }
    arrays = {"metadata": np.array(json.dumps(metadata, sort_keys=True))}
    arrays |= as_layers(policy)._asdict() if policy.architecture.is_built_in else {_WEIGHTS: policy.weights}
    arrays |= checkpoint.arrays
    write_arrays(path, arrays)


def load_checkpoint(path: Path) -> Checkpoint:
    with located(path):
        arrays = read_arrays(path)
        try:
            metadata = json.loads(arrays.pop("metadata").item())
        except (KeyError, RecursionError, TypeError, ValueError):
            raise InputError("not a Decima checkpoint: it has no readable metadata") from None
        check_format(metadata, FORMAT)
        if metadata.get("features") != FEATURES_VERSION:
            found = shown(metadata.get("features"))
            raise InputError(
                f"trained on features of version {found}, not {FEATURES_VERSION}; upgrade Decima"
            )
        try:
            architecture = Architecture(**with_implied_architecture(metadata["architecture"]))
        except (KeyError, TypeError):
            raise InputError(f"unknown architecture {shown(metadata.get('architecture'))}") from None
        shapes = layer_shapes(architecture)._asdict()
        if not architecture.is_built_in:  # Only the class knows its shapes, and a file must not import that.
            shapes = {_WEIGHTS: (np.size(arrays.get(_WEIGHTS, ())),)}
        layers = [_pop_layer(arrays, name, shape) for name, shape in shapes.items()]
        return Checkpoint(Policy(architecture, np.concatenate(layers, axis=None)), metadata, arrays)


def _pop_layer(arrays: dict[str, NDArray[Any]], name: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
    if name not in arrays:
        raise InputError(f"the layer {name} is missing")
    layer = arrays.pop(name)
    if layer.shape != shape or layer.dtype != np.float32:
        raise InputError(
            f"layer {name} should be float32 of shape {shape}, not {layer.dtype} of {layer.shape}"
        )
    if not np.isfinite(layer).all():
        raise InputError(f"layer {name} holds NaN or infinite weights")
    return layer


def is_pretrained(path: Path) -> bool:
    return path.is_relative_to(shipped_folder("pretrained"))


def pretrained_checkpoints() -> dict[str, Path]:
    return {path.stem: path for path in shipped_folder("pretrained").rglob("*.npz")}


def find_checkpoint(file_or_name: str) -> Path:
    """Find a checkpoint from its path, with or without .npz, its run folder, or a pretrained name."""
    path = Path(file_or_name)
    for found in (path, Path(f"{path}.npz"), path / "best.npz"):
        if found.is_file():
            return found
    if file_or_name in (pretrained := pretrained_checkpoints()):
        return pretrained[file_or_name]
    if (final := _final_policy_for(path.absolute())) is not None:
        return final
    folder = path if path.is_dir() else path.parent
    nearby = ", ".join(file.name for file in sorted(folder.glob("*.npz"))) or "none"
    names = ", ".join(sorted(pretrained))
    raise InputError(f"{file_or_name}: no such checkpoint. In {folder}/: {nearby}. Pretrained: {names}")


def _final_policy_for(path: Path) -> Path | None:
    """The run's best.npz, if the path names `model_ep_N` of a run that ended by itself before N."""
    asked, best = re.fullmatch(r"model_ep_([0-9]{1,15})(\.npz)?", path.name), path.parent / "best.npz"
    if not (asked and best.is_file()):
        return None
    try:
        summary = read_json(path.parent / "summary.json")
        reason, done = summary["stop_reason"], summary["rl_iterations"]
        is_later = reason in ("converged", "collapsed") and int(asked[1]) > done
    except (InputError, KeyError, OSError, TypeError):
        return None
    if not is_later:
        return None
    notice_once(
        f"the run in {path.parent} stopped as {reason} after {done:,} RL iterations, so {path.name} "
        "stands for its final policy, best.npz"
    )
    return best
