"""Writes a command's output in place of files that we wrote and nobody has changed, and of no others.

A folder's *ledger*, a hidden file, holds the SHA-256 of each file that we wrote there. It moves with the
folder, and leaves the files themselves plain.

New files are written whole into a hidden *draft* folder. Its *journal*, which is written last, lists what is
to change. Only then are the files moved. If the process dies among the moves, the next command that claims
a file in that folder finishes them.
"""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any, Literal

from decima.support.files import Content, make_folder, write_atomically, write_json
from decima.support.locks import locked, reserved
from decima.support.without_ledger import bears_our_mark
from spark_env.support.errors import InputError, located, refuse_credentials
from spark_env.support.notices import notice
from spark_env.support.text_files import check_format, read_json

FORMAT = 1
LEDGER, BACKUP = ".decima-files", "decima_backup"
_LOCK, _DRAFT, _JOURNAL = ".decima-lock", ".decima-draft", ".decima-journal"

Kind = Literal[
    "results", "table", "picture", "trace", "report", "reproduction", "benchmark", "workload", "jar"
]
"""What a file is part of. It is replaced only by the same kind of output."""
_Changes = dict[str, tuple[str | None, str | None]]
"""Each file's digest before and after, by its path. None stands for no file."""

_open_claims: ContextVar[tuple["OutputClaim", ...]] = ContextVar("open_claims", default=())


@contextmanager
def claiming(path: Path, kind: Kind) -> Iterator["OutputClaim"]:
    """Claim `path`, and the files that go with it, around the work that ends in writing them.

    Another command that claims it meanwhile is refused. The same thread gets its own claim back.
    """
    refuse_credentials("a file's name", path)
    folder = make_folder(path.parent)
    for claim in _open_claims.get():
        if (claim.path, claim.kind) == (path, kind):
            yield claim
            return
    with reserved(path):
        if (folder / _DRAFT).exists():
            with locked(folder / _LOCK):
                _finish_draft(folder)
        token = _open_claims.set((*_open_claims.get(), claim := OutputClaim(path, kind)))
        try:
            yield claim
        finally:
            _open_claims.reset(token)


class OutputClaim:
    """The right to write one output, which may be several files in a folder and its subfolders."""

    def __init__(self, path: Path, kind: Kind) -> None:
        self.path, self.kind = path, kind
        self._first_seen: dict[Path, tuple[int, int] | None] = {}

    def can_replace(self, path: Path) -> bool:
        return self._objection(path) is None

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse if writing these files would lose anything. Call it before the long work."""
        for path in paths:
            self._check_subfolder(path.parent)
            if objection := self._objection(path):
                raise _in_the_way(path, objection)
            self._check_not_rewritten(path)

    def write(self, contents: Mapping[Path, Content]) -> list[Path]:
        """Write these files, which lie beside the claimed one, together."""
        with self.replacing() as draft:
            for path, content in contents.items():
                write_atomically(draft / path.name, content)
        return list(contents)

    @contextmanager
    def replacing(self, earlier: Iterable[Path] = ()) -> Iterator[Path]:
        """Give an empty folder to write in. If that goes well, its files move in, and `earlier` ones go."""
        folder = self.path.parent
        draft = folder / _DRAFT
        with locked(folder / _LOCK):
            _finish_draft(folder)
            draft.mkdir()
            try:
                yield draft
                changes = self._changes(draft, earlier)
                self._back_up_unrecorded(changes)
                write_json(draft / _JOURNAL, {"kind": self.kind, "changes": changes})
            finally:
                _finish_draft(folder)
        self._first_seen.clear()

    def _objection(self, path: Path) -> str | None:
        if path.is_symlink():
            return "it is a link"
        if not path.is_file():
            return "it is not a file" if path.exists() else None
        entry = _read_ledger(path.parent).get(path.name)
        if entry is None:
            return None if bears_our_mark(path, self.kind) else "Decima has no record of writing it"
        if entry["sha256"] != _digest(path):
            return "it has been changed since Decima wrote it"
        return None if entry["kind"] == self.kind else f"it is another kind of output ({entry['kind']})"

    def _check_subfolder(self, folder: Path) -> None:
        if folder != self.path.parent and (folder.is_symlink() or folder.is_file()):
            raise _in_the_way(folder, "it is a link" if folder.is_symlink() else "it is not a folder")

    def _check_not_rewritten(self, path: Path) -> None:
        """Notice a writer that the reservation cannot keep out, such as one on another machine."""
        version = (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
        if self._first_seen.setdefault(path, version) != version and version is not None:
            raise _in_the_way(path, "another command wrote it while this one ran")

    def _changes(self, draft: Path, earlier: Iterable[Path]) -> _Changes:
        folder = self.path.parent
        after = dict.fromkeys(filter(self.can_replace, earlier))
        for source in sorted(filter(Path.is_file, draft.rglob("*"))):
            target = folder / source.relative_to(draft)
            self._check_subfolder(target.parent)
            after[target] = _digest(source)
            if _digest(target) != after[target]:  # The same bytes lose nothing, whoever wrote them.
                self.check([target])
        return {path.relative_to(folder).as_posix(): (_digest(path), new) for path, new in after.items()}

    def _back_up_unrecorded(self, changes: _Changes) -> None:
        """Keep a copy of each file that only its mark shows to be ours, as it may have been edited."""
        folder = self.path.parent
        names = [
            name
            for name, (old, new) in changes.items()
            if old not in (None, new) and Path(name).name not in _read_ledger((folder / name).parent)
        ]
        if not names:
            return
        backups = (folder / (BACKUP if number == 1 else f"{BACKUP}_{number}") for number in count(1))
        backup = next(
            path for path in backups if not (path.is_file() or any((path / name).exists() for name in names))
        )
        for name in names:
            shutil.copy2(folder / name, make_folder((backup / name).parent))
        notice(
            f"the earlier files are kept in {backup}, as there is no record to show whether they were "
            "edited. Delete it if you do not need them"
        )


def check_log(path: Path, beginning: bytes, kind: str) -> None:
    """Refuse to add to any other kind of file. A log has many writers, so no ledger can keep up with it."""
    with located(path):
        if path.exists():
            with path.open("rb") as file:
                if file.read(len(beginning)) not in (b"", beginning):
                    raise InputError(f"is not a {kind}, and would be added to; choose another file")
        elif not path.parent.is_dir():
            raise InputError("its folder does not exist")


def _in_the_way(path: Path, objection: str) -> InputError:
    return InputError(
        f"{path}: would be overwritten, but {objection}; move or delete it, or write somewhere else"
    )


def _finish_draft(folder: Path) -> None:
    """Carry out the draft's journal, if it has one, and remove it. This can be cut short and run again."""
    draft = folder / _DRAFT
    if (draft / _JOURNAL).is_file():
        journal = read_json(draft / _JOURNAL)
        by_folder: dict[Path, _Changes] = defaultdict(dict)
        for name, change in journal["changes"].items():
            by_folder[Path(name).parent][Path(name).name] = change
        for inner, changes in by_folder.items():
            if not (target := folder / inner).resolve().is_relative_to(folder.resolve()):
                raise _in_the_way(target, "it is a link")
            with nullcontext() if target == folder else locked(make_folder(target) / _LOCK):
                _move_in(draft / inner, target, journal["kind"], changes)
            with suppress(OSError):  # Only a subfolder that has been emptied goes.
                target.rmdir()
        (draft / _JOURNAL).unlink()
    shutil.rmtree(draft, ignore_errors=True)


def _move_in(source: Path, folder: Path, kind: Kind, changes: _Changes) -> None:
    coming = [name for name in changes if (source / name).exists()]
    for name in coming:
        if _digest(folder / name) not in (None, *changes[name]):
            raise _in_the_way(folder / name, "it has been changed since Decima wrote it")
    # The first new file replaces the last old one, so that old and new never lie side by side.
    for name, (old, new) in changes.items():
        if (new is None or name in coming[1:]) and _digest(folder / name) == old:
            (folder / name).unlink(missing_ok=True)
    for name in coming:
        (source / name).replace(folder / name)
    written = {name: {"kind": kind, "sha256": new} for name, (_, new) in changes.items() if new}
    _write_ledger(folder, _read_ledger(folder) | written)


def _read_ledger(folder: Path) -> dict[str, Any]:
    if not (path := folder / LEDGER).exists():
        return {}
    try:
        check_format(ledger := read_json(path), FORMAT)
        return {
            name: {key: entry[key] for key in ("kind", "sha256")} for name, entry in ledger["files"].items()
        }
    except (InputError, AttributeError, KeyError, TypeError):
        raise InputError(f"{path}: is damaged, or from a later release; delete it") from None


def _write_ledger(folder: Path, entries: Mapping[str, Any]) -> None:
    if files := {name: entries[name] for name in sorted(entries) if (folder / name).exists()}:
        write_json(folder / LEDGER, {"format": FORMAT, "files": files})
    else:
        (folder / LEDGER).unlink(missing_ok=True)


def _digest(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
