"""The plot command."""

from pathlib import Path

from decima.evaluation.plots.learning import draw_learning_curves
from decima.evaluation.plots.result_pictures import draw_named_job, redraw_folder
from decima.evaluation.settings import EvaluateOptions, ExportOptions, PlotOptions
from spark_env.support.raw_settings import RawSettings, note_unused, section_from
from spark_env.workload.settings import JobSource
from spark_env.workload.sources import load_workload


def run(flags: RawSettings) -> int:
    options, source = section_from(PlotOptions, flags), section_from(JobSource, flags)
    exports = section_from(ExportOptions, flags)
    note_unused(flags, options.unused(source))
    folder = Path(options.result_folder or EvaluateOptions.result_folder)
    paths = []
    if options.model_folder is not None:
        paths += draw_learning_curves(Path(options.model_folder), exports.picture_formats)
    if options.job is not None:
        paths += draw_named_job(load_workload(source), options.job, folder, exports.picture_formats)
    if options.redraws_results:
        paths += redraw_folder(folder, exports.picture_formats, options.window, exports.tables)
    print("\n".join(f"Wrote {path}" for path in paths))
    return 0
