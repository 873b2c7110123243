"""The check_against_spark command."""

from decima.studies.real_spark.checking import check_against_spark
from decima.studies.real_spark.settings import SparkCheckOptions
from spark_env.support.raw_settings import RawSettings, section_from


def run(flags: RawSettings) -> int:
    check_against_spark(section_from(SparkCheckOptions, flags))
    return 0
