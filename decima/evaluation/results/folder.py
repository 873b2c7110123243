"""Which files of a result folder are ours, and how new results take their place.

New results are written whole into a hidden draft folder, which is then renamed to say that it is complete.
Only after that do the earlier results go. If the process dies while the files are moved, the next command
that uses the folder finishes the move.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil

from decima.evaluation.results.jobs_file import JOBS, has_our_columns
from decima.evaluation.results.picture_files import in_formats, is_our_picture
from decima.evaluation.results.results_file import RESULTS, Summary, read_results_file
from decima.evaluation.results.spans_file import SPANS, holds_spans
from decima.evaluation.series import AXES, Axis, Series
from decima.support.files import make_folder, refuse_unless_ours
from spark_env.support.errors import InputError
from spark_env.support.notices import notice

_PICTURE = re.compile(r"(jct_cdf|gantt_\d+|jobs_in_system_\d+|dag|capacity|loads)\.(png|pdf|svg)")
_SWEPT_PREFIXES = tuple(f"{each.setting}_" for each in AXES)
_DRAFT_PREFIX, _COMPLETE_DRAFT = ".decima-draft-", ".decima-complete"


def picture_paths(folder: Path, pictured_episodes: Collection[int], formats: Sequence[str]) -> list[Path]:
    names = [f"{kind}_{episode}" for episode in pictured_episodes for kind in ("gantt", "jobs_in_system")]
    return [
        path
        for name in ("jct_cdf", *names, *["dag"] * bool(names))
        for path in in_formats(folder, name, formats)
    ]


def claim_result_folder(
    folder: Path,
    pictured_episodes: Collection[int],
    formats: Sequence[str],
    swept: tuple[Axis, Sequence[float]] | None = None,
    arrivals_file: str | None = None,
) -> bool:
    """Refuse a folder where a file of the user's would be lost. Return whether it holds earlier results."""
    finish_replacing(make_folder(folder))
    folders = [swept[0].folder(folder, value) for value in swept[1]] if swept else []
    paths = [folder / RESULTS, *in_formats(folder, swept[0].key, formats)] if swept else []
    for each in folders or [folder]:
        paths += [each / RESULTS, each / JOBS, *[each / SPANS] * bool(pictured_episodes)]
        paths += picture_paths(each, pictured_episodes, formats)
    refuse_others_files([*folders, *paths])
    earlier = [path for each in _replaced_folders(folder, folders) for path in _our_files(each)]
    if arrivals_file and Path(arrivals_file).resolve() in map(Path.resolve, earlier):
        raise InputError(f"{arrivals_file}: would be overwritten; choose another result folder")
    return bool(earlier)


def refuse_others_files(paths: Iterable[Path]) -> None:
    for path in paths:
        refuse_unless_ours(path, Path.is_dir if path.name.startswith(_SWEPT_PREFIXES) else _is_ours)


@contextmanager
def replacing_results(folder: Path) -> Iterator[Path]:
    """Give an empty folder to write in. If that goes well, its files replace the results in `folder`."""
    finish_replacing(make_folder(folder))
    _remove_abandoned_drafts(folder)
    draft = Path(tempfile.mkdtemp(prefix=f"{_DRAFT_PREFIX}{os.getpid()}-", dir=folder))
    try:
        yield draft
        refuse_others_files(folder / each.relative_to(draft) for each in sorted(draft.rglob("*")))
        swept_names = {each.name for each in _swept_folders(draft)}
        draft.rename(folder / _COMPLETE_DRAFT)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    finish_replacing(folder)
    others = [each for each in _swept_folders(folder) if each.name not in swept_names]
    if strays := [str(each) for each in others if _our_results(each)]:
        notice(f"the results in {', '.join(strays)} are from another evaluation, and were left as they are")


def finish_replacing(folder: Path) -> None:
    """Move a complete draft into place. Wherever this is cut short, it can be run again."""
    draft = folder / _COMPLETE_DRAFT
    if not _is_real_folder(draft):
        return
    if (draft / RESULTS).exists():  # It moves first, so nothing new is in place yet.
        for each in _replaced_folders(folder, [folder / new.name for new in _swept_folders(draft)]):
            for path in _our_files(each):
                path.unlink()
            if each != folder and not any(each.iterdir()):
                each.rmdir()
    for source in sorted(draft.rglob("*"), key=lambda each: (each != draft / RESULTS, each)):
        target = folder / source.relative_to(draft)
        refuse_others_files([target])
        if source.is_dir():
            target.mkdir(exist_ok=True)
        else:
            source.replace(target)
    shutil.rmtree(draft)


def _swept_folders(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if each.name.startswith(_SWEPT_PREFIXES))


def _remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(f"{_DRAFT_PREFIX}*"):
        writer = re.match(rf"{_DRAFT_PREFIX}([0-9]{{1,9}})-", draft.name)
        if writer and not psutil.pid_exists(int(writer[1])):
            shutil.rmtree(draft, ignore_errors=True)


def _replaced_folders(folder: Path, new_swept_folders: Sequence[Path]) -> list[Path]:
    """Those that new results clear. `folder` is last, as its results.json lists an earlier sweep's."""
    results = _our_results(folder)
    swept = (
        [results.axis.folder(folder, value) for value in results.figures]
        if isinstance(results, Series)
        else []
    )
    return [*filter(_is_real_folder, sorted({*swept, *new_swept_folders})), folder]


def _our_files(folder: Path) -> list[Path]:
    """results.json is last, as it vouches for the others."""
    return sorted(filter(_is_ours, folder.iterdir()), key=lambda path: path.name == RESULTS)


def _is_ours(path: Path) -> bool:
    has_our_name = path.name in (RESULTS, JOBS, SPANS) or _PICTURE.fullmatch(path.name)
    if not has_our_name or path.is_symlink() or not path.is_file():
        return False
    results = _our_results(path.parent)
    if _PICTURE.fullmatch(path.name):
        return is_our_picture(path, may_be_unmarked=results is not None and results.is_from_first_release)
    try:
        return results is not None and (
            path.name == RESULTS or (has_our_columns(path) if path.name == JOBS else holds_spans(path))
        )
    except (InputError, OSError):
        return False


def _our_results(folder: Path) -> Summary | Series | None:
    try:
        return read_results_file(folder) if (folder / RESULTS).is_file() else None
    except InputError:
        return None


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
