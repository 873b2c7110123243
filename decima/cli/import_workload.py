"""The import command."""

import shlex
from collections import Counter
from pathlib import Path

from decima.cli.dispatch import invocation
from decima.evaluation.headings import replay_error_lines, script_decisions
from decima.evaluation.replay import recorded_scenario, replay
from decima.evaluation.workload_summary import workload_summary
from decima.support.files import make_folder, write_atomically
from spark_env.importers.importing import import_paths
from spark_env.importers.settings import ImportFilters, ImportOptions
from spark_env.importers.storage.locations import location_of
from spark_env.support.errors import InputError
from spark_env.support.raw_settings import RawSettings, section_from
from spark_env.workload.json_file import workload_text

_NAMES_SHOWN = 10


def run(flags: RawSettings) -> int:
    options, filters = section_from(ImportOptions, flags), section_from(ImportFilters, flags)
    output, locations = location_of(options.output), [location_of(each) for each in flags["paths"]]
    if not isinstance(output, Path):
        raise InputError(f"{output}: --output must be a file on this machine")
    if output.exists() and not options.overwrite:
        raise InputError(f"{output}: already exists; add --overwrite, or choose another --output")
    if output.exists() and any(
        isinstance(each, Path) and each.exists() and output.samefile(each) for each in locations
    ):
        raise InputError(f"{output}: is one of the inputs")
    make_folder(output.parent)
    imported = import_paths(flags["paths"], filters)
    findings = imported.findings
    for kind, count in Counter(source.format for source in imported.sources).items():
        print(f"Found: {count} x {kind}")
    for note in findings.notes:
        print(f"note: {note}")
    for reason, names in findings.left_out.items():
        shown = sorted(names) if options.list_left_out else sorted(names)[:_NAMES_SHOWN]
        more = (
            f" and {len(names) - len(shown):,} more (--list_left_out names all)"
            if len(shown) < len(names)
            else ""
        )
        print(f"Left out {len(names):,} ({reason}): {', '.join(shown)}{more}")
    if not findings.jobs:
        why = (
            f"all were left out ({'; '.join(findings.left_out)})" if findings.left_out else "none were found"
        )
        raise InputError(f"{', '.join(map(str, locations))}: no jobs to import: {why}")

    workload = findings.workload(str(output))
    write_atomically(output, (line.encode() for line in workload_text(workload)))
    print(f"\n{workload_summary(workload, workload.cluster.get('exec_cap'))}")
    if workload.applications:
        scenario = recorded_scenario(workload)
        print(script_decisions(scenario.recording.scripts if scenario.recording else {}))
        print(replay_error_lines(replay(scenario)))
    print(f"\nNext: {invocation('evaluate')} --workload {shlex.quote(str(output))}")
    return 0
