"""The report command."""

from decima.spark.report.report import claiming_report
from decima.spark.report.reporting import make_report
from decima.spark.report.settings import ReportOptions
from spark_env.support.raw_settings import RawSettings, section_from


def run(flags: RawSettings) -> int:
    options = section_from(ReportOptions, flags)
    with claiming_report(options.output, flags["paths"]):
        report = make_report(flags["paths"], options)
        page, figures = report.save(options.output)
    print(f"{report}\n\nWrote {page} and {figures}")
    return 0
