"""Which files a result folder has, and how new results take the place of earlier ones."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from decima.evaluation.results.jobs_file import JOBS
from decima.evaluation.results.results_file import RESULTS, Summary, read_results_file
from decima.evaluation.results.spans_file import SPANS
from decima.evaluation.series import AXES, Axis, Series
from decima.support.our_files import claiming
from spark_env.support.errors import InputError
from spark_env.support.notices import notice

_PICTURE = re.compile(r"(jct_cdf|gantt_\d+|jobs_in_system_\d+|dag|capacity|loads)\.(png|pdf|svg)")


def in_formats(folder: Path, name: str, formats: Sequence[str]) -> list[Path]:
    return [folder / f"{name}.{suffix}" for suffix in dict.fromkeys(formats)]


def picture_paths(folder: Path, pictured_episodes: Collection[int], formats: Sequence[str]) -> list[Path]:
    names = [f"{kind}_{episode}" for episode in pictured_episodes for kind in ("gantt", "jobs_in_system")]
    if pictured_episodes:
        names.append("dag")
    return [path for name in ("jct_cdf", *names) for path in in_formats(folder, name, formats)]


@contextmanager
def claiming_results(
    folder: Path,
    pictured_episodes: Collection[int],
    formats: Sequence[str],
    series: tuple[Axis, Sequence[float]] | None = None,
    arrivals_file: str | None = None,
) -> Iterator[bool]:
    """Claim a folder for an evaluation, or for a series of them. Give whether it holds earlier results."""
    with claiming(folder / RESULTS, "results") as claim:
        subfolders = []
        if series:
            axis, values = series
            subfolders = [axis.folder(folder, value) for value in values]
            claim.check([folder / RESULTS, *in_formats(folder, axis.key, formats)])
        names = (RESULTS, JOBS, SPANS) if pictured_episodes else (RESULTS, JOBS)
        for target in subfolders or [folder]:
            claim.check(target / name for name in names)
            claim.check(picture_paths(target, pictured_episodes, formats))
        earlier = list(filter(claim.can_replace, _earlier_files(folder, subfolders)))
        if arrivals_file and Path(arrivals_file).resolve() in map(Path.resolve, earlier):
            raise InputError(f"{arrivals_file}: would be overwritten; choose another result folder")
        yield bool(earlier)


@contextmanager
def replacing_results(folder: Path, subfolders: Sequence[Path] = ()) -> Iterator[Path]:
    """Give an empty folder to write in. If that goes well, its files replace the results in `folder`."""
    with claiming(folder / RESULTS, "results") as claim:
        with claim.replacing(_earlier_files(folder, subfolders)) as draft:
            yield draft
        others = {path for axis in AXES for path in folder.glob(f"{axis.setting}_*")} - {*subfolders}
    if strays := ", ".join(map(str, filter(_results_in, sorted(others)))):
        notice(f"the results in {strays} are from another evaluation, and were left as they are")


def _earlier_files(folder: Path, new_subfolders: Sequence[Path]) -> list[Path]:
    """The files with our names in `folder`, in its present series' subfolders, and in the new ones."""
    subfolders = set(new_subfolders)
    if isinstance(series := _results_in(folder), Series):
        subfolders |= {series.axis.folder(folder, value) for value in series.figures}
    return [
        path
        for cleared in (folder, *(path for path in subfolders if path.is_dir() and not path.is_symlink()))
        for path in cleared.iterdir()
        if path.name in (RESULTS, JOBS, SPANS) or _PICTURE.fullmatch(path.name)
    ]


def _results_in(folder: Path) -> Summary | Series | None:
    try:
        return read_results_file(folder) if (folder / RESULTS).is_file() else None
    except InputError:
        return None
