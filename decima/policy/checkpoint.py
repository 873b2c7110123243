"""Checkpoints: plain arrays and JSON metadata in an .npz file (docs/formats.md)."""

import dataclasses
import io
import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.config import Architecture
from decima.files import shipped_folder, write_atomically
from decima.policy.features import FEATURES_VERSION
from decima.policy.weights import Layers, Policy, as_layers, layer_shapes
from spark_env.errors import InputError, located, shown
from spark_env.text_files import check_format

FORMAT = 1
_MAX_UNPACKED_BYTES = 2**30


class Checkpoint(NamedTuple):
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
    arrays |= as_layers(policy)._asdict() | checkpoint.arrays
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            # An explicit entry has a fixed date, so equal checkpoints are equal files.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                np.save(entry, array, allow_pickle=False)
    write_atomically(path, content.getvalue())


def load_checkpoint(path: Path) -> Checkpoint:
    with located(path):
        arrays, metadata = _read(path)
        check_format(metadata, FORMAT)
        if metadata.get("features") != FEATURES_VERSION:
            found = shown(metadata.get("features"))
            raise InputError(f"trained on features of version {found}, not {FEATURES_VERSION}; upgrade Decima")
        try:
            architecture = Architecture(**metadata["architecture"])
        except (KeyError, TypeError):
            raise InputError(f"unknown architecture {shown(metadata.get('architecture'))}") from None
        layers = [_layer(arrays, *each) for each in zip(Layers._fields, layer_shapes(architecture), strict=True)]
        return Checkpoint(Policy(architecture, np.concatenate(layers, axis=None)), metadata, arrays)


def _read(path: Path) -> tuple[dict[str, NDArray[Any]], Any]:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                if sum(entry.file_size for entry in archive.zip.infolist()) > _MAX_UNPACKED_BYTES:
                    raise ValueError("it unpacks to more than 1 GB")
                arrays = {name: np.asarray(array) for name, array in archive.items()}
            if "metadata" not in arrays:
                raise ValueError("it has no metadata")
            return arrays, json.loads(arrays.pop("metadata").item())
        except Exception as error:  # A damaged archive can raise nearly anything.
            raise InputError(f"not a Decima checkpoint, or cut short ({error})") from None


def _layer(arrays: dict[str, NDArray[Any]], name: str, shape: tuple[int, int]) -> NDArray[np.float32]:
    if name not in arrays:
        raise InputError(f"the layer {name} is missing")
    layer = arrays.pop(name)
    if layer.shape != shape or layer.dtype != np.float32:
        raise InputError(f"layer {name} should be float32 of shape {shape}, not {layer.dtype} of {layer.shape}")
    if not np.isfinite(layer).all():
        raise InputError(f"layer {name} holds NaN or infinite weights")
    return layer


def find_checkpoint(file_or_name: str) -> Path:
    """A file, with or without its .npz; the name of a pretrained model; or a run folder's best."""
    path, pretrained = Path(file_or_name), shipped_folder("pretrained")
    for found in (path, Path(f"{path}.npz"), pretrained / f"{file_or_name}.npz", path / "best.npz"):
        if found.is_file():
            return found
    folder = path if path.is_dir() else path.parent
    nearby = ", ".join(each.name for each in sorted(folder.glob("*.npz"))) or "none"
    names = ", ".join(sorted(each.stem for each in pretrained.glob("*.npz")))
    raise InputError(f"{file_or_name}: no such checkpoint. In {folder}/: {nearby}. Pretrained: {names}")
