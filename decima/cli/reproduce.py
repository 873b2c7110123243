"""The reproduce command."""

from decima.evaluation.settings import PictureOptions
from decima.studies.reproduce.reproducing import reproduce
from decima.studies.reproduce.settings import ReproduceOptions
from spark_env.support.raw_settings import RawSettings, note_unused, section_from


def run(flags: RawSettings) -> int:
    options = section_from(ReproduceOptions, flags)
    note_unused(flags, options.unused())
    reproduce(options, section_from(PictureOptions, flags).picture_formats)
    return 0
