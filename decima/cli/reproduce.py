"""The reproduce command."""

from pathlib import Path

from decima.evaluation.plots.style import save_unless_others
from decima.evaluation.settings import PictureOptions
from decima.studies.reproduce import latency, schedules, search, variants
from decima.studies.reproduce.lab import Lab
from decima.studies.reproduce.page import claim_rows, is_report, report_html, tally
from decima.studies.reproduce.settings import ReproduceOptions
from decima.support.files import make_folder, refuse_unless_ours, write_atomically
from decima.support.text import aligned
from decima.support.version import __version__
from spark_env.support.raw_settings import RawSettings, note_unused, section_from

_EXPERIMENTS = {
    "batches": schedules.batches,
    "stream": schedules.stream,
    "load": schedules.load,
    "multi_resource": schedules.multi_resource,
    "transfer": variants.transfer,
    "ablations": variants.ablations,
    "search": search.search,
    "latency": latency.latency,
}


def run(flags: RawSettings) -> int:
    options = section_from(ReproduceOptions, flags)
    note_unused(flags, options.unused())
    lab, path = Lab(options), make_folder(Path(options.result_folder)) / "report.html"
    refuse_unless_ours(path, is_report)
    form = "checkpoints trained for this report" if options.full else "the shipped checkpoints"
    setting = f"Decima {__version__}, with {form}. Workload: {lab.workload.origin}."
    print(setting)
    sections = []
    for number, name in enumerate(names := dict.fromkeys(options.experiments), 1):
        print(f"Experiment {number} of {len(names)}: {name}")
        sections.append(_EXPERIMENTS[name](lab))
    write_atomically(path, report_html(setting, sections).encode())
    vector_formats = [each for each in section_from(PictureOptions, flags).picture_formats if each != "png"]
    for name, section in zip(names, sections, strict=True):
        for number, picture in enumerate(section.pictures, 1):
            save_unless_others(picture, path.parent, f"{name}_{number}", vector_formats)
    claims = [claim for section in sections for claim in section.claims]
    print(f"\n{aligned(claim_rows(claims))}\n{tally(claims)}\n\nWrote {path}")
    return 0
