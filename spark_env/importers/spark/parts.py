"""Puts Spark's files together into one log for each application: its parts in order, and its fullest copy."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from spark_env.importers.findings import Findings
from spark_env.importers.spark.event_lines import events_in
from spark_env.importers.storage.files import File
from spark_env.support.errors import InputError, located

_ROLLED = re.compile(
    r"events_(?P<number>\d{1,18})_(?!.*\.zip$)(?P<series>.*?)(\.(lz4|lzf|snappy|zstd?|gz|compact|inprogress))*"
)
_DATABRICKS = re.compile(r"eventlog(?P<date>-\d{4}-\d\d-\d\d--\d\d-\d\d)?(\.gz)?")
_COPY_OF_PART = "another copy of a part of a log"
_WORK_EVENTS = ("SparkListenerJob", "SparkListenerStage", "SparkListenerTask")


class Log(NamedTuple):
    """One application's files."""

    files: list[File]
    """Its parts, oldest first."""
    after_gaps: Collection[File]
    """The files that follow a missing part."""


class _Start(NamedTuple):
    """What tells one application from another. Two clusters can give out the same id."""

    id_and_attempt: str
    time: str


@dataclass
class LogFile:
    """A file that holds a log, or one part of a log."""

    file: File
    start: _Start | None = None
    series: str | None = None
    """What the parts of one log have in common. A file that holds a whole log has none."""
    number: int = 0
    first_number: int = 0
    """Spark counts its parts from 1, and Databricks from 0."""

    @property
    def is_compacted(self) -> bool:
        return self.file.name.endswith(".compact")


def has_name_of_part(file: File) -> bool:
    return bool(_ROLLED.fullmatch(file.name) or _DATABRICKS.fullmatch(file.name))


def log_file(file: File) -> LogFile:
    """Find whose log a file is, and which part, from its first events. Damage is reported later."""
    found = LogFile(file)
    with suppress(InputError, OSError, AttributeError, KeyError, TypeError, ValueError, OverflowError):
        for _, event in events_in(file):
            if event["Event"] == "DBCEventLoggingListenerMetadata" and "Rollover Number" in event:
                found.number = int(event["Rollover Number"])
                found.series = f"context {event.get('SparkContext Id')}"
            elif event["Event"] == "SparkListenerApplicationStart":
                names = (event.get("App ID") or file, event.get("App Attempt ID"))
                found.start = _Start("_".join(map(str, filter(None, names))), str(event.get("Timestamp")))
            if found.start or event["Event"].startswith(_WORK_EVENTS):
                break
    if name := _ROLLED.fullmatch(file.name):
        found.series, found.number, found.first_number = name["series"], int(name["number"]), 1
    return found


def assemble_logs(files: Sequence[LogFile], findings: Findings) -> list[Log]:
    _number_by_date(files)
    _share_starts(files)
    applications: dict[object, dict[object, list[LogFile]]] = defaultdict(lambda: defaultdict(list))
    for part in files:
        applications[part.start or part.series or part.file][part.series or part.file].append(part)
    logs = []
    for copies in applications.values():
        in_order = [_one_of_each_part(copy, findings) for copy in copies.values()]
        parts = _fullest(in_order, "another copy of an application", findings)
        gaps = _gaps(parts)
        findings.notes += _notes(parts, gaps.values())
        logs.append(Log([part.file for part in parts], gaps.keys()))
    return logs


def _age(part: LogFile) -> tuple[str, int]:
    # Databricks' undated file is the one still being written.
    name = _DATABRICKS.fullmatch(part.file.name)
    return (name["date"] or "undated" if name else ""), part.number


def _number_by_date(files: Sequence[LogFile]) -> None:
    """Number the Databricks files that give no number: one continues the last, unless it starts anew."""
    latest: dict[str, LogFile] = {}
    for part in sorted((part for part in files if _DATABRICKS.fullmatch(part.file.name)), key=_age):
        before = latest.get(part.file.folder)
        if part.series is None and before and not part.start:
            part.series, part.number = before.series, before.number + (_age(before)[0] != _age(part)[0])
        latest[part.file.folder], part.series = part, part.series or str(part.file)


def _share_starts(files: Sequence[LogFile]) -> None:
    """Tell each part its application, which only a first part names: one nearby, or else one anywhere."""
    nearby: dict[tuple[str, str], _Start | None] = {}
    anywhere: dict[str | None, set[_Start]] = defaultdict(set)
    for part in sorted(files, key=_age):
        if part.start:
            anywhere[part.series or part.start.id_and_attempt].add(part.start)
        if part.series:
            place = part.file.folder, part.series
            part.start = nearby[place] = part.start or nearby.get(place)
    for part in files:
        if not part.start and len(anywhere[part.series]) == 1:
            [part.start] = anywhere[part.series]


def _one_of_each_part(files: list[LogFile], findings: Findings) -> list[LogFile]:
    for part in (spare := _spare_after_compaction(files)):
        findings.left_out[_COPY_OF_PART].append(str(part.file))
    in_order = sorted((part for part in files if part not in spare), key=lambda part: part.number)
    return [
        _fullest([[part] for part in copies], _COPY_OF_PART, findings)[0]
        for _, copies in groupby(in_order, lambda part: part.number)
    ]


def _spare_after_compaction(files: list[LogFile]) -> list[LogFile]:
    """The files that are not needed. A compacted one stands for all parts so far, less their ended jobs."""
    compacted = [part for part in files if part.is_compacted]
    if not compacted:
        return []
    latest = max(compacted, key=lambda part: part.number)
    covered = [part for part in files if part.number <= latest.number and part is not latest]
    has_all_originals = len({part.number for part in covered if not part.is_compacted}) == latest.number
    return compacted if has_all_originals else covered


def _fullest(copies: list[list[LogFile]], reason: str, findings: Findings) -> list[LogFile]:
    """The copy with the most events. Sizes cannot tell, as only the finished log may be compressed."""
    if len(copies) == 1:
        return copies[0]
    counts = [_count_events(copy) for copy in copies]
    best = max(range(len(copies)), key=lambda index: counts[index][0])
    for index, (copy, (_, damage)) in enumerate(zip(copies, counts, strict=True)):
        if index != best:
            findings.left_out["could not be read" if damage else reason].append(damage or str(copy[0].file))
    return copies[best]


def _count_events(parts: list[LogFile]) -> tuple[int, str | None]:
    """The number of events, or -1 and what is wrong."""
    count = 0
    try:
        for part in parts:
            with located(part.file):
                count += sum(1 for _ in events_in(part.file))
    except InputError as error:
        return -1, str(error)
    return count, None


def _gaps(parts: list[LogFile]) -> dict[File, range]:
    """The numbers that are missing just before a file."""
    expected = parts[0].number if parts[0].is_compacted else parts[0].first_number
    gaps = {}
    for part in parts:
        if part.number > expected:
            gaps[part.file] = range(expected, part.number)
        expected = part.number + 1
    return gaps


def _notes(parts: list[LogFile], gaps: Collection[range]) -> Iterator[str]:
    if parts[0].is_compacted:
        yield f"the history server compacted {parts[0].file}, which drops the jobs that had finished by then"
    if gaps:
        listed = ", ".join(str(gap[0]) if gap[0] == gap[-1] else f"{gap[0]} to {gap[-1]}" for gap in gaps)
        missing = f"part {listed} is" if listed.isdecimal() else f"parts {listed} are"
        yield (
            f"{missing} missing from the log that ends in {parts[-1].file}; "
            "queries whose events are missing are left out"
        )
