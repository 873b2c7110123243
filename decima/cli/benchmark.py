"""The benchmark command."""

from decima.studies.benchmark.benchmarking import benchmark
from decima.studies.benchmark.settings import BenchmarkOptions
from spark_env.support.raw_settings import RawSettings, note_unused, section_from
from spark_env.workload.settings import JobSource


def run(flags: RawSettings) -> int:
    options, source = section_from(BenchmarkOptions, flags), section_from(JobSource, flags)
    note_unused(flags, source.unused(), options.unused())
    benchmark(options, source)
    return 0
