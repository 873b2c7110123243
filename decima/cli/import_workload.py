"""The import command."""

import shlex

from decima.cli.dispatch import invocation
from decima.evaluation.importing import import_workload
from spark_env.importers.settings import ImportFilters, ImportOptions
from spark_env.support.raw_settings import RawSettings, section_from


def run(flags: RawSettings) -> int:
    options, filters = section_from(ImportOptions, flags), section_from(ImportFilters, flags)
    output = import_workload(flags["paths"], options, filters)
    print(f"\nNext: {invocation('evaluate')} --workload {shlex.quote(str(output))}")
    return 0
