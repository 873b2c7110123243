"""Finds the inputs under the given paths, and tells their formats apart by content."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from spark_env.importers.alibaba import is_alibaba, is_instance_table
from spark_env.importers.findings import Findings
from spark_env.importers.job_shop import check_job_shop, is_job_shop
from spark_env.importers.spark.parts import LogFile, assemble_logs, has_name_of_part, log_file
from spark_env.importers.storage.files import File, LocalFile, is_clutter, is_other_alibaba_table, zip_members
from spark_env.importers.storage.locations import files_at, location_of
from spark_env.importers.storage.streams import unpacked
from spark_env.importers.wfformat import is_workflow
from spark_env.support.errors import InputError, located

_SPARK_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{.*"Event"\s*:', re.DOTALL)
_SNIFFED_BYTES = 2**14
_OTHER_TABLE = "another table of Alibaba's trace than batch_task.csv"


class Format(StrEnum):
    SPARK = "Spark event log"
    ALIBABA = "Alibaba batch_task.csv"
    WORKFLOW = "WfFormat workflow"
    JOB_SHOP = "job-shop instance"
    TRACES = "decima-sim trace folder"


_UNKNOWN_FORMAT = (
    f"neither a {Format.SPARK} nor {Format.ALIBABA} nor a {Format.WORKFLOW} nor a {Format.JOB_SHOP}"
)


class Source(NamedTuple):
    """One application's log, one table, one workflow, one job shop or one trace folder."""

    format: Format
    files: list[File]
    after_gaps: Collection[File] = ()


def discover(paths: Sequence[str | Path], scratch: Path, findings: Findings) -> list[Source]:
    """Find the sources. A fault in a file that the user named is an error, and any other file is left out."""
    search = _Search(findings)
    for location in [location_of(path) for path in paths]:
        with located(location):
            found = files_at(location, scratch, findings)
        if isinstance(found, list):
            search.add_all(found)
        elif not found.name.startswith("appstatus_"):  # A shell's * names that one too.
            with located(found):
                search.add(found)
    return [Source(Format.SPARK, *log) for log in assemble_logs(search.log_files, findings)] + search.sources


class _Search:
    """Walks folders and zip files, and takes each file once, however many paths and links lead to it."""

    def __init__(self, findings: Findings) -> None:
        self.sources: list[Source] = []
        self.log_files: list[LogFile] = []
        self._left_out = findings.left_out
        self._seen: set[Hashable] = set()

    def add_all(self, files: Iterable[File]) -> None:
        # Links go last, as a file's own name may say which part of a log it is.
        for file in sorted(files, key=lambda file: (file.is_link(), str(file))):
            try:
                if not is_clutter(file.name):
                    self.add(file)
            except (InputError, OSError) as error:
                self._left_out[str(getattr(error, "strerror", None) or error)].append(str(file))

    def add(self, file: File) -> None:
        if (identity := file.identity()) in self._seen:
            self._left_out["named more than once, and read once"].append(str(file))
            return
        self._seen.add(identity)
        if not file.is_folder():
            self._add_by_content(file)
        elif isinstance(file, LocalFile) and any(file.path.glob("*/adj_mat_*.npy")):
            self.sources.append(Source(Format.TRACES, [file]))
        elif entries := [entry for entry in file.entries() if not is_clutter(entry.name)]:
            self.add_all(entries)
        else:
            self._left_out["an empty folder"].append(str(file))

    def _add_by_content(self, file: File) -> None:
        if has_name_of_part(file):  # A part that Spark has only just begun is empty.
            self.log_files.append(log_file(file))
            return
        if is_other_alibaba_table(file.name):
            self._left_out[_OTHER_TABLE].append(str(file))
            return
        with unpacked(file) as stream:
            start = stream.read(_SNIFFED_BYTES)
        if start.startswith(b"PK"):
            self.add_all(zip_members(file))
        elif _SPARK_START.match(start):
            self.log_files.append(log_file(file))
        elif is_workflow(start):
            self.sources.append(Source(Format.WORKFLOW, [file]))
        elif is_alibaba(start):
            self.sources.append(Source(Format.ALIBABA, [file]))
        elif is_instance_table(start):
            self._left_out[_OTHER_TABLE].append(str(file))
        elif is_job_shop(start):
            check_job_shop(file)  # Or stray numbers beside Spark's logs would count as a second format.
            self.sources.append(Source(Format.JOB_SHOP, [file]))
        else:
            raise InputError(_UNKNOWN_FORMAT if start else "empty")
