"""The summary command."""

from pathlib import Path

from decima.evaluation.settings import SummaryOptions
from decima.evaluation.workload_summary import workload_summary
from spark_env.support.raw_settings import RawSettings, note_unused, section_from
from spark_env.workload.settings import JobSource
from spark_env.workload.sources import load_workload


def run(flags: RawSettings) -> int:
    options, source = section_from(SummaryOptions, flags), section_from(JobSource, flags)
    workload = load_workload(source)
    if options.job is not None:
        workload.index(options.job)  # An unknown job is refused before anything is printed.
    note_unused(flags, source.unused(), options.unused())
    print(workload_summary(workload, options.exec_cap or workload.cluster.get("exec_cap")))
    if options.job is not None:
        from decima.evaluation.plots.result_pictures import draw_named_job

        print(f"\nWrote {draw_named_job(workload, options.job, Path(options.result_folder))[0]}")
    return 0
