"""Finds the inputs under the given paths, and tells their formats apart by content."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from spark_env.importers.alibaba import is_alibaba, is_instance_table
from spark_env.importers.findings import Findings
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
    TRACES = "decima-sim trace folder"


class Source(NamedTuple):
    """One application's log, one table, one workflow or one trace folder."""

    format: Format
    files: list[File]
    after_gaps: Collection[File] = ()


def discover(paths: Sequence[str | Path], scratch: Path, findings: Findings) -> list[Source]:
    found: list[Source | LogFile] = []
    for location in map(location_of, paths):
        with located(location):
            files = files_at(location, scratch, findings)
        if len(files) > 1:
            found += _in_each(files, findings)
        elif files and not files[0].name.startswith("appstatus_"):  # A shell's * names that one too.
            with located(files[0]):
                found += _in(files[0], findings)
    logs = assemble_logs([each for each in found if isinstance(each, LogFile)], findings)
    return [Source(Format.SPARK, *log) for log in logs] + [each for each in found if isinstance(each, Source)]


def _in_each(
    files: Iterable[File], findings: Findings, above: tuple[Path, ...] = ()
) -> Iterator[Source | LogFile]:
    for file in sorted(files, key=str):
        try:
            if not is_clutter(file.name):
                yield from _in(file, findings, above)
        except (InputError, OSError) as error:
            findings.left_out[str(getattr(error, "strerror", None) or error)].append(str(file))


def _in(file: File, findings: Findings, above: tuple[Path, ...] = ()) -> Iterator[Source | LogFile]:
    if not file.is_folder():
        yield from _in_file(file, findings)
    elif not isinstance(file, LocalFile):
        yield from _in_each(file.entries(), findings)
    elif any(file.path.glob("*/adj_mat_*.npy")):
        yield Source(Format.TRACES, [file])
    elif file.path.resolve() not in above:  # A link may lead back to a folder that is being read.
        yield from _in_each(file.entries(), findings, (*above, file.path.resolve()))


def _in_file(file: File, findings: Findings) -> Iterator[Source | LogFile]:
    if has_name_of_part(file):  # A part that Spark has only just begun is empty.
        yield log_file(file)
        return
    if is_other_alibaba_table(file.name):
        findings.left_out[_OTHER_TABLE].append(str(file))
        return
    with unpacked(file) as stream:
        start = stream.read(_SNIFFED_BYTES)
    if start.startswith(b"PK"):
        yield from _in_each(zip_members(file), findings)
    elif _SPARK_START.match(start):
        yield log_file(file)
    elif is_workflow(start):
        yield Source(Format.WORKFLOW, [file])
    elif is_alibaba(start):
        yield Source(Format.ALIBABA, [file])
    elif is_instance_table(start):
        findings.left_out[_OTHER_TABLE].append(str(file))
    else:
        raise InputError(
            f"neither a {Format.SPARK} nor {Format.ALIBABA} nor a {Format.WORKFLOW}" if start else "empty"
        )
