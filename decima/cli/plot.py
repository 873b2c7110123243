"""The plot command."""

import re
from pathlib import Path
from typing import Any

from decima.config import EvaluateOptions, JobSource, PlotOptions
from decima.evaluation.results import read_results
from decima.files import make_folder
from decima.plots.learning import draw_learning_curves
from decima.plots.result_pictures import draw_job, draw_results
from decima.recipes import section_from
from decima.sources import load_workload


def run(values: dict[str, Any]) -> int:
    options = section_from(PlotOptions, values)
    folder = Path(options.result_folder or EvaluateOptions.result_folder)
    paths = []
    if options.model_folder is not None:
        paths.append(draw_learning_curves(Path(options.model_folder)))
    if options.job is not None:
        workload = load_workload(section_from(JobSource, values))
        job = workload.jobs[workload.index(options.job)]
        safe_name = re.sub(r"[^\w-]", "_", job.name)[:50]
        paths.append(draw_job(job, make_folder(folder) / f"dag_{safe_name}.png"))
    elif options.result_folder is not None or options.model_folder is None:
        paths += draw_results(read_results(folder), folder, options.window)
    print("\n".join(f"Wrote {path}" for path in paths))
    return 0
