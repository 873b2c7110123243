"""One import from end to end: the workload file, what it holds, and how well its recording replays."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from decima.evaluation.headings import replay_error_lines, script_decisions
from decima.evaluation.replay import recorded_scenario, replay
from decima.evaluation.workload_summary import workload_summary
from decima.support.files import make_folder, write_atomically
from decima.support.locks import reserved
from spark_env.importers.importing import import_paths
from spark_env.importers.settings import ImportFilters, ImportOptions
from spark_env.importers.storage.locations import location_of
from spark_env.support.errors import InputError
from spark_env.workload.jobs import Workload
from spark_env.workload.json_file import workload_text

_NAMES_SHOWN = 10


def import_workload(paths: Sequence[str], options: ImportOptions, filters: ImportFilters) -> Path:
    """Write the workload file, and print what was found. It replaces a file only when it is told to."""
    output, sources = location_of(options.output), list(map(location_of, paths))
    if not isinstance(output, Path):
        raise InputError(f"{output}: --output must be a file on this machine")
    with reserved(output):
        _check_output(output, options)
        files = [source for source in sources if isinstance(source, Path) and source.exists()]
        if output.exists() and any(map(output.samefile, files)):
            raise InputError(f"{output}: is one of the inputs")
        make_folder(output.parent)
        workload = _read_aloud(paths, str(output), options, filters)
        _check_output(output, options)  # Another program may have written it meanwhile.
        write_atomically(output, map(str.encode, workload_text(workload)))
        _describe(workload)  # The replay is slow, and the file must still be ours when the command ends.
    return output


def _describe(workload: Workload) -> None:
    print(f"\n{workload_summary(workload, workload.cluster.get('exec_cap'))}")
    if workload.applications:
        scenario = recorded_scenario(workload)
        print(script_decisions(scenario.recording.scripts if scenario.recording else {}))
        print(replay_error_lines(replay(scenario)))


def _check_output(output: Path, options: ImportOptions) -> None:
    if output.exists() and not options.overwrite:
        raise InputError(f"{output}: already exists; add --overwrite, or choose another --output")


def _read_aloud(
    paths: Sequence[str], origin: str, options: ImportOptions, filters: ImportFilters
) -> Workload:
    imported = import_paths(paths, filters)
    findings = imported.findings
    for kind, count in Counter(source.format for source in imported.sources).items():
        print(f"Found: {count} x {kind}")
    for note in findings.notes:
        print(f"note: {note}")
    for reason, names in findings.left_out.items():
        shown = sorted(names) if options.list_left_out else sorted(names)[:_NAMES_SHOWN]
        hidden = len(names) - len(shown)
        more = f" and {hidden:,} more (--list_left_out names all)" if hidden else ""
        print(f"Left out {len(names):,} ({reason}): {', '.join(shown)}{more}")
    if not findings.jobs:
        why = (
            f"all were left out ({'; '.join(findings.left_out)})" if findings.left_out else "none were found"
        )
        raise InputError(f"{', '.join(str(location_of(path)) for path in paths)}: no jobs to import: {why}")
    return findings.workload(origin)
