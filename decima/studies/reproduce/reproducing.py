"""The paper's experiments from end to end."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from decima.evaluation.plots.style import picture_files
from decima.studies.reproduce import latency, schedules, search, variants
from decima.studies.reproduce.findings import Section
from decima.studies.reproduce.lab import Lab
from decima.studies.reproduce.page import claim_rows, report_html, tally
from decima.studies.reproduce.settings import ReproduceOptions
from decima.support.our_files import claiming
from decima.support.text import aligned
from decima.support.version import __version__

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


def reproduce(options: ReproduceOptions, picture_formats: Sequence[str]) -> None:
    """Run the experiments, write their page, and print how each of the paper's claims stands."""
    lab, folder = Lab(options), Path(options.result_folder)
    page, names = folder / "report.html", dict.fromkeys(options.experiments)
    vector_formats = [suffix for suffix in picture_formats if suffix != "png"]  # The page holds the PNGs.
    with claiming(page, "reproduction") as output:
        output.check([page])
        for name, suffix in product(names, vector_formats):
            output.check(folder.glob(f"{name}_[1-9].{suffix}"))
        form = "checkpoints trained for this report" if options.full else "the shipped checkpoints"
        print(setting := f"Decima {__version__}, with {form}. Workload: {lab.workload.origin}.")
        sections: list[Section] = []
        pictures: dict[Path, bytes] = {}
        for position, name in enumerate(names, 1):
            print(f"Experiment {position} of {len(names)}: {name}")
            sections.append(_EXPERIMENTS[name](lab))
            for number, picture in enumerate(sections[-1].pictures, 1):
                pictures |= picture_files(picture, folder, f"{name}_{number}", vector_formats)
        output.write({page: report_html(setting, sections).encode(), **pictures})
    claims = [claim for section in sections for claim in section.claims]
    print(f"\n{aligned(claim_rows(claims))}\n{tally(claims)}\n\nWrote {page}")
