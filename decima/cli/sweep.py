"""The sweep command."""

import re
from itertools import product
from pathlib import Path
from typing import Any

from decima.cli.dispatch import INTERRUPTED
from decima.cli.flags import parse_flags
from decima.evaluation.results.folder import claiming_results
from decima.evaluation.results.table_files import claiming_tables, write_table
from decima.evaluation.settings import ExportOptions, SweepOptions
from decima.evaluation.sweeps import (
    RESULT_FOLDER,
    compare_groups,
    differing_settings,
    resolve_sweep,
    train_unless_finished,
)
from decima.schedulers.settings import LEARNED
from decima.training.runs.recipes import TRAIN_SECTIONS
from decima.training.runs.resolving import RunSpec
from decima.training.runs.seeds import groups_in
from decima.training.runs.settings import RunOptions
from spark_env.scenario.settings import Pace
from spark_env.support.errors import InputError, shown
from spark_env.support.raw_settings import RawSettings, section_from
from spark_env.support.settings import names_in, refuse_unknown

_DEFAULT_FOLDER = "runs/sweep"
_VARIABLE = [name for name in names_in(*TRAIN_SECTIONS, Pace) if name != "seed"]
_VARIABLE += ["model", "saved_model", "num_ep", "time_budget"]


def run(flags: RawSettings) -> int:
    options, exports = section_from(SweepOptions, flags), section_from(ExportOptions, flags)
    folder = Path(section_from(RunOptions, flags).model_folder or _DEFAULT_FOLDER)
    variants = _variants(options.vary, flags)
    groups = {label: folder / label if options.vary else folder for label in variants}
    if (earlier := groups_in(folder)) and (folder in earlier.values()) == bool(options.vary):
        kind = "without" if options.vary else "with"
        raise InputError(f"{folder}: holds a sweep {kind} --vary; choose another --model_folder")
    specs = resolve_sweep({groups[label]: {**flags, **variants[label]} for label in variants}, options.seeds)
    with (
        claiming_tables(exports.tables),
        claiming_results(folder / RESULT_FOLDER, [0], exports.picture_formats),
    ):
        for number, spec in enumerate(specs, 1):
            print(f"Run {number} of {len(specs)}: {spec.options.model_folder}")
            if (ending := train_unless_finished(spec)) is None:
                print("The sweep is saved. To go on, run the same command again.")
                return INTERRUPTED
            print(ending)
        _report(specs, groups, folder, exports, flags.get("seed"))
    return 0


def _report(
    specs: list[RunSpec], groups: dict[str, Path], folder: Path, exports: ExportOptions, seed: int | None
) -> None:
    """Print the table of the groups, and write its files and the learning curves."""
    from decima.evaluation.plots.learning import draw_learning_curves

    heading, evaluation = compare_groups(specs, groups, seed)
    print(f"\n{heading}")
    if differing := ", ".join(differing_settings(specs)):
        print(f"The runs differ in {differing}. All are compared in the setting of {next(iter(groups))}.")
    print(f"{evaluation}\n")
    evaluation.save(folder / RESULT_FOLDER, exports.picture_formats)
    written = [folder / RESULT_FOLDER, *write_table(evaluation.table, exports.tables)]
    try:
        written += draw_learning_curves(folder, exports.picture_formats)
    except InputError as error:
        print(f"No learning curves: {error}")
    print("Wrote", ", ".join(map(str, written)))


def _variants(vary: tuple[str, ...], flags: RawSettings) -> dict[str, dict[str, Any]]:
    """The flags of each combination of values, by a label that can name its folder."""
    choices: dict[str, list[str]] = {}
    for text in vary:
        name, _, values = map(str.strip, text.partition("="))
        name = name.lstrip("-").replace("-", "_")
        if name == "seed" or not all(map(str.strip, values.split(","))):
            raise InputError(
                f"vary takes settings as lr=0.001,0.004, and seeds go in --seeds; not {shown(text)}"
            )
        refuse_unknown([name], _VARIABLE)
        if name in choices or name in flags:
            raise InputError(f"{name} is varied, so it cannot also be given in another place")
        choices[name] = [value.strip() for value in values.split(",")]
    variants: dict[str, dict[str, Any]] = {}
    for combination in product(*choices.values()):
        chosen = dict(zip(choices, combination, strict=True))
        label = (
            ",".join(re.sub(r"[^\w.+-]", "_", f"{name}_{value}") for name, value in chosen.items()) or LEARNED
        )
        if label.casefold() in map(str.casefold, variants):
            raise InputError(f"two of the varied settings would share the folder {label}")
        words = [word for name, value in chosen.items() for word in _flag(name, value)]
        variants[label] = parse_flags("train", words, "sweep")
    return variants


def _flag(name: str, value: str) -> list[str]:
    """A flag as a command line's words. Spaces separate a list's items, but a path may hold them too."""
    return [f"--{name}", *([value] if Path(value).exists() else value.split())]
