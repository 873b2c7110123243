"""Reads decima-sim's trace folders without running any code that their pickles name."""

import pickle
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from spark_env.support.errors import InputError, located, shown
from spark_env.workload import tpch
from spark_env.workload.durations import NO_SAMPLES, Levels, Samples, as_levels
from spark_env.workload.jobs import Job, Stage, Workload

_KINDS = ("fresh_durations", "first_wave", "rest_wave")


def read_trace_folder(
    folder: str | Path, sizes: Sequence[str] = tpch.SIZES, queries: Sequence[int] = range(1, tpch.QUERIES + 1)
) -> Workload:
    for size in sizes:
        if not Path(folder, size).is_dir():
            raise InputError(
                f"{Path(folder, size)}: no such folder; expected <size>/adj_mat_<query>.npy in {folder}"
                " (event logs have to be imported first)"
            )
    return Workload([_job(Path(folder), size, query) for size in sizes for query in queries], str(folder))


def read_whole_trace_folder(folder: Path) -> Workload:
    """Read every size and query that the folder has."""
    numbers = {path: path.stem.removeprefix("adj_mat_") for path in folder.glob("*/adj_mat_*.npy")}
    found = [(path.parent.name, int(number)) for path, number in numbers.items() if number.isdecimal()]
    # Shorter names first puts 2g before 10g.
    found.sort(key=lambda size_and_query: (len(size_and_query[0]), size_and_query))
    return Workload([_job(folder, size, query) for size, query in found], str(folder))


def _job(folder: Path, size: str, query: int) -> Job:
    matrix_path = folder / size / f"adj_mat_{query}.npy"
    durations_path = folder / size / f"task_duration_{query}.npy"
    with located(matrix_path):
        matrix = _read_matrix(matrix_path)
    with located(durations_path):
        durations = _read_pickled_dict(durations_path)
        if set(durations) != set(range(len(matrix))):
            raise InputError(f"has stages {shown(list(durations))}, but {matrix_path.name} has {len(matrix)}")
        stages = [_stage(index, durations[index], column) for index, column in enumerate(matrix.T)]
    with located(matrix_path):
        return Job(f"tpch-{size}-{query}", stages)


def _stage(index: int, waves: Any, is_parent: np.ndarray) -> Stage:
    with located(f"stage {index}"):
        if not isinstance(waves, dict) or not all(isinstance(waves.get(kind), dict) for kind in _KINDS):
            raise InputError(f"expected samples by level under each of {', '.join(_KINDS)}")
        cold, first_wave, steady = (as_levels(kind, waves[kind]) for kind in _KINDS)
        if not cold and not first_wave:
            raise InputError("has neither fresh_durations nor first_wave samples")
        counted_level = int(float(next(iter(waves["first_wave"] or waves["fresh_durations"]))))
        tasks = sum(len(kind.get(counted_level, ())) for kind in (first_wave, steady))
        first = _without_cold(first_wave, cold)
        measured = first_wave or cold
        source_levels = {level: level if level in measured else max(measured) for level in tpch.LEVELS}
        for source in source_levels.values():
            if not len(cold.get(source, ())) and not len(first.get(source, ())):
                raise InputError(f"has neither fresh_durations nor first_wave samples at level {source}")

        def at_used_levels(kind: Levels) -> Levels:
            return {level: kind.get(source, NO_SAMPLES) for level, source in source_levels.items()}

        return Stage(
            tasks,
            at_used_levels(steady),
            parents=np.flatnonzero(is_parent).tolist(),
            first_task_ms=at_used_levels(first if any(map(len, at_used_levels(first).values())) else cold),
            cold_task_ms=at_used_levels(cold),
            nominal_task_ms=np.concatenate([*cold.values(), *first.values(), *steady.values()]).mean(),
        )


def _without_cold(first_wave: Levels, cold: Levels) -> Levels:
    """The first wave less its cold samples. A level left empty takes the next lower level's."""
    first: Levels = {}
    lower: Samples = NO_SAMPLES
    for level, samples in first_wave.items():
        if len(cold.get(level, ())):
            warm = Counter(samples.tolist()) - Counter(cold[level].tolist())
            samples = np.fromiter(warm.elements(), np.int32)
        first[level] = lower = samples if len(samples) else lower
    return first


def _read_matrix(path: Path) -> np.ndarray:
    try:
        # Mapping the file refuses pickles, and headers that claim more data than there is.
        matrix = np.array(npy.open_memmap(path, mode="r"))
    except OSError:
        raise
    except Exception as error:  # A damaged header can raise nearly anything.
        raise InputError(f"not a plain .npy array, or cut short ({error})") from None
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    if not square or matrix.dtype.kind not in "biuf" or not np.isin(matrix, (0, 1)).all():
        raise InputError(f"expected a square matrix of 0 and 1, found shape {matrix.shape} of {matrix.dtype}")
    return matrix


class _Inert:
    """Stands in for numpy's classes while unpickling: it keeps the state it is given and does nothing."""

    state: Any = None

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _DataOnlyUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        from_numpy = module in ("numpy", "numpy.core.multiarray", "numpy._core.multiarray")
        if from_numpy and name in ("ndarray", "dtype", "_reconstruct"):
            return _Inert
        raise InputError(
            f"its pickle names {shown(f'{module}.{name}')}, which is code; only plain data is read"
        )


def _read_pickled_dict(path: Path) -> dict[Any, Any]:
    with path.open("rb") as file:
        try:
            read_header = (
                npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            )
            read_header(file)
            # The last item of a pickled array's state is the list of its elements.
            [content] = _DataOnlyUnpickler(file, encoding="latin1").load().state[-1]
        except InputError:
            raise
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise InputError(f"not a pickled .npy file, or cut short ({error})") from None
    if not isinstance(content, dict):
        raise InputError(f"expected a dict of stages, found {shown(content)}")
    return content
