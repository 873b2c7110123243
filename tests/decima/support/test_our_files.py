"""Only what we wrote, unchanged, is replaced, by one writer at a time, whenever one is killed."""

import errno
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest

from decima.support import our_files
from decima.support.files import write_atomically
from decima.support.locks import locked
from decima.support.our_files import BACKUP, LEDGER, claiming
from spark_env.support.errors import InputError

RELEASED = Path(__file__).parents[2] / "release" / "v0_2"
STALLING_WRITER = """
import sys
from pathlib import Path
from decima.support.our_files import claiming

def content():
    yield b"half"
    print("writing", flush=True)
    sys.stdin.read()

with claiming(page := Path(sys.argv[1], "page"), "report") as claim:
    claim.write({page: content()})
"""


def save(folder, content, kind="report"):
    with claiming(folder / "page", kind) as claim:
        claim.write({folder / "page": content, folder / "figures": content})


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LEDGER}


def pair(content):
    return {"page": content, "figures": content}


def test_our_files_are_replaced_after_their_folder_is_copied_or_moved(tmp_path):
    save(first := tmp_path / "first", b"old")
    for folder in (shutil.copytree(first, tmp_path / "copy"), first.rename(tmp_path / "moved")):
        save(folder, b"new")
        assert files_in(folder) == pair(b"new")


def test_an_edit_during_the_work_keeps_both_files(tmp_path):
    save(tmp_path, b"old")
    with claiming(tmp_path / "page", "report") as claim:
        claim.check([tmp_path / "page", tmp_path / "figures"])
        (tmp_path / "page").write_bytes(b"odd")
        with pytest.raises(InputError, match="page: would be overwritten, but it has been changed"):
            save(tmp_path, b"new")
    assert files_in(tmp_path) == {"page": b"odd", "figures": b"old"}


def test_another_kind_of_output_and_a_link_are_kept(tmp_path):
    save(tmp_path, b"old", "benchmark")
    with pytest.raises(InputError, match=r"another kind of output \(benchmark\)"):
        save(tmp_path, b"new")
    (tmp_path / "page").rename(tmp_path / "real")
    (tmp_path / "page").symlink_to("real")
    with pytest.raises(InputError, match="page: would be overwritten, but it is a link"):
        save(tmp_path, b"old", "benchmark")


def test_without_its_ledger_a_file_gives_way_only_to_the_same_bytes(tmp_path):
    save(tmp_path, b"old")
    (tmp_path / LEDGER).write_text("<<<<<<< HEAD")
    with pytest.raises(InputError, match=f"{LEDGER}: is damaged.*delete it"):
        save(tmp_path, b"new")
    (tmp_path / LEDGER).unlink()
    with pytest.raises(InputError, match="no record of writing it; move or delete it"):
        save(tmp_path, b"new")
    save(tmp_path, b"old")
    save(tmp_path, b"new")
    assert files_in(tmp_path) == pair(b"new")


@pytest.mark.parametrize("stem", ["seeds", "loads"])
def test_tables_without_a_ledger_are_backed_up_unless_something_was_added(tmp_path, stem):
    def write(path):
        with claiming(path, "table") as claim:
            claim.write({path: b"new"})

    earlier = {path.name: path.read_bytes() for path in RELEASED.glob(f"{stem}.*")}
    for suffix, end, column in (
        ("csv", b"\n", b",note"),
        ("md", b"|\n", b"| note "),
        ("tex", b"\\\\\n", b"& a "),
    ):
        path = tmp_path / f"{stem}.{suffix}"
        ours = earlier[path.name]
        for edited in (ours.replace(end, column + end), ours + b"A caption\n", b"A title\n" + ours):
            path.write_bytes(edited)
            with pytest.raises(InputError, match="no record of writing it"):
                write(path)
            assert path.read_bytes() == edited
        path.write_bytes(ours)
        write(path)
        assert path.read_bytes() == b"new"
    assert files_in(tmp_path / BACKUP) == earlier


@pytest.mark.parametrize(
    ("kind", "earlier"),
    [
        ("benchmark", b'{\n  "format": 1,\n  "figures": []\n}\n'),
        ("workload", b'{"format": 1, "jobs": [\n{"name": "tpch-q1"}]}'),
    ],
)
def test_a_second_backup_keeps_the_first(tmp_path, kind, earlier):
    for content in (earlier, earlier + b"\n"):
        (tmp_path / "page").write_bytes(content)
        save(tmp_path, b"new", kind)
        (tmp_path / LEDGER).unlink()
    backups = [files_in(folder) for folder in sorted(tmp_path.glob(f"{BACKUP}*"))]
    assert backups == [{"page": earlier}, {"page": earlier + b"\n"}]


def test_a_process_keeps_others_out_until_it_is_killed_and_the_next_writer_clears_up(tmp_path):
    save(tmp_path, b"old")
    command = [sys.executable, "-c", STALLING_WRITER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline() == b"writing\n"
        with pytest.raises(InputError, match="page: another command is writing it"):
            save(tmp_path, b"new")
        writer.kill()
    assert (tmp_path / "page").read_bytes() == b"old"
    save(tmp_path, b"new")
    assert files_in(tmp_path) == pair(b"new")


def test_a_writer_on_another_machine_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(our_files, "reserved", lambda _: nullcontext())
    with claiming(tmp_path / "page", "report") as claim, ThreadPoolExecutor() as other_machine:
        claim.check([tmp_path / "page"])
        other_machine.submit(save, tmp_path, b"theirs").result()
        with pytest.raises(InputError, match="another command wrote it while this one ran"):
            save(tmp_path, b"ours")
    assert files_in(tmp_path) == pair(b"theirs")


def test_a_file_system_without_locks_is_still_written(tmp_path, monkeypatch):
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(errno.ENOSYS, "Function not implemented")))
    save(tmp_path, b"new")
    assert files_in(tmp_path) == pair(b"new")


def test_old_and_new_files_never_lie_side_by_side(tmp_path, monkeypatch):
    save(tmp_path, b"old")
    seen, replace = [], Path.replace

    def look_and_replace(*paths):
        seen.append({path.read_bytes() for path in tmp_path.glob("[!.]*")})
        return replace(*paths)

    monkeypatch.setattr(Path, "replace", look_and_replace)
    save(tmp_path, b"new")
    assert set(map(frozenset, seen)) == {frozenset([b"old"]), frozenset([b"new"])}


def test_writers_of_different_files_share_a_folder(tmp_path):
    def write(name, content):
        with claiming(tmp_path / name, "table") as claim:
            claim.write({tmp_path / name: content})

    with ThreadPoolExecutor(4) as writers:
        for content in (b"old", b"new"):
            list(writers.map(write, "abcd", [content] * 4))
    assert files_in(tmp_path) == dict.fromkeys("abcd", b"new")


def test_an_atomic_write_waits_for_the_one_before_it(tmp_path):
    has_begun, may_end = threading.Event(), threading.Event()

    def slowly():
        yield b"first " * 10_000
        has_begun.set()
        may_end.wait()

    with ThreadPoolExecutor(2) as writers:
        first = writers.submit(write_atomically, tmp_path / "file", slowly())
        has_begun.wait()
        second = writers.submit(write_atomically, tmp_path / "file", b"second")
        try:
            with pytest.raises(TimeoutError), locked(tmp_path / ".file.writing", timeout_s=0):
                pass
        finally:
            may_end.set()
    assert (first.exception(), second.exception()) == (None, None)
    assert files_in(tmp_path) == {"file": b"second"}
