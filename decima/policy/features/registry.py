"""The blocks by name, and the code that writes a policy's blocks side by side."""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

from decima.policy.features.block import FeatureBlock, FeatureKernel
from decima.policy.features.memory import FeatureMemory
from spark_env.jit import inlined_kernel, specialises
from spark_env.support.errors import InputError, shown
from spark_env.view.layout import ClusterView

_NAMES = (
    "base",
    "timing",
    "classes",
    "relative",
    "start_up",
    "blocking",
    "urgency",
)
# Holding the modules here also tells the compiler's cache that the actor depends on their sources.
_MODULES = tuple(import_module(f"decima.policy.features.{name}") for name in _NAMES)
BLOCKS: dict[str, FeatureBlock] = dict(zip(_NAMES, (module.BLOCK for module in _MODULES), strict=True))

_Writer = Callable[[Any, ClusterView, FeatureMemory, Any], None]


def block_named(name: str) -> FeatureBlock:
    if name not in BLOCKS:
        raise InputError(f"unknown feature block {shown(name)}; this version has {', '.join(BLOCKS)}")
    return BLOCKS[name]


def needs_time_unit(blocks: tuple[str, ...]) -> bool:
    return any(block_named(name).needs_time_unit for name in blocks)


@functools.cache
def columns_of(blocks: tuple[str, ...], level: str) -> tuple[tuple[str, str], ...]:
    """The block and the name of each of a level's columns."""
    return tuple((name, column) for name in blocks for column in block_named(name).columns(level))


def _writer(level: str) -> _Writer:
    """Make `write(out, view, memory, subject)`, which fills `out` with that level of the memory's blocks."""

    def joined(blocks: tuple[str, ...]) -> _Writer:
        write_all: _Writer = _write_nothing
        for position, name in enumerate(blocks):
            if features := getattr(BLOCKS[name], level):
                write_all = _followed_by(write_all, features, len(columns_of(blocks[:position], level)))
        return write_all

    def write(out: Any, view: ClusterView, memory: FeatureMemory, subject: Any) -> None:
        joined(memory.blocks.dtype.names)(out, view, memory, subject)

    @specialises(write)
    def compiled_write(out: Any, view: Any, memory: Any, subject: Any) -> _Writer:
        return joined(tuple(name for name, _ in memory[FeatureMemory._fields.index("blocks")].members))

    return write


@inlined_kernel
def _write_nothing(out: Any, view: ClusterView, memory: FeatureMemory, subject: Any) -> None:
    pass


def _followed_by(write_earlier: _Writer, features: FeatureKernel, first_column: int) -> _Writer:
    @inlined_kernel
    def write(out: Any, view: ClusterView, memory: FeatureMemory, subject: Any) -> None:
        write_earlier(out, view, memory, subject)
        for column, value in enumerate(features(view, memory, subject)):
            out[first_column + column] = value

    return write


write_cluster_features = _writer("cluster")
write_stage_features = _writer("stage")
write_job_features = _writer("job")
write_candidate_features = _writer("candidate")
write_count_features = _writer("counts")
