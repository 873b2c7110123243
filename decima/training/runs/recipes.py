"""Turns named values, from flags, model files or a saved run, into a training config."""

import tomllib
from pathlib import Path
from typing import Any

from decima.policy.settings import Architecture
from decima.support.files import shipped_folder
from decima.training.settings import Checks, MixEntry, Recipe, TrainConfig
from spark_env.cluster.settings import Cluster
from spark_env.scenario.settings import ScenarioSpec, Traffic
from spark_env.support.errors import InputError, located, shown
from spark_env.support.raw_settings import RawSettings, section_from
from spark_env.support.settings import names_in, refuse_unknown
from spark_env.support.text_files import check_format, read_text, with_plain_keys
from spark_env.workload.settings import JobSource

FORMAT = 1
TRAIN_SECTIONS = (JobSource, Cluster, Traffic, Architecture, Recipe, Checks)


def config_from(values: RawSettings, scenario: ScenarioSpec | None = None) -> TrainConfig:
    """Make a config of named values. Without a scenario, no workload supplies defaults."""
    entries = values.get("mix", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"mix must be a list of tables, written [[mix]], not {shown(entries)}")
    mix = []
    for number, entry in enumerate(entries):
        with located(f"mix entry {number}"):
            refuse_unknown(entry, names_in(MixEntry))
            mix.append(MixEntry(**entry))
    scenario = scenario or ScenarioSpec(
        section_from(JobSource, values), section_from(Cluster, values), section_from(Traffic, values)
    )
    architecture, recipe = section_from(Architecture, values), section_from(Recipe, values)
    return TrainConfig(scenario, architecture, recipe, section_from(Checks, values), tuple(mix))


def overridden(model: RawSettings, flags: RawSettings) -> dict[str, Any]:
    """The model's values under the flags, which take the place of its mix's choices too."""
    fixed = {*flags, "load"} if "stream_interval" in flags else set(flags)
    fixed -= {"generator_seed", "family"}  # In a mix, these name other jobs than the run's own.
    if "exec_group_num" in flags:
        fixed.add("exec_cap")
    mix = [
        {name: value for name, value in entry.items() if name not in fixed} for entry in model.get("mix", [])
    ]
    if "load" in flags:
        mix = [entry | {"load": flags["load"]} for entry in mix]
    return {**model, **flags, "mix": mix}


def read_model(name_or_file: str, *, may_extend: bool = True) -> dict[str, Any]:
    """A model file's values. Its tables only group them for the reader."""
    shipped = shipped_folder("models")
    path = Path(name_or_file) if Path(name_or_file).is_file() else shipped / f"{name_or_file}.toml"
    if not path.is_file():
        names = ", ".join(sorted(model.stem for model in shipped.glob("*.toml")))
        raise InputError(f"{name_or_file}: no such model file. The shipped models are {names}")
    with located(path):
        try:
            document = with_plain_keys(tomllib.loads(read_text(path)))
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}") from None
        check_format({"format": document.pop("format", FORMAT)}, FORMAT)
        base = document.pop("extends", None)
        if base is not None and not may_extend:
            raise InputError("is extended by another model file, so it cannot extend one itself")
        values: dict[str, Any] = {}
        for key, member in document.items():
            is_table = isinstance(member, dict) and key != "mix"
            for name, value in (with_plain_keys(member) if is_table else {key: member}).items():
                if name in values:
                    raise InputError(f"{name} is set twice")
                values[name] = value
        refuse_unknown(values, [*names_in(*TRAIN_SECTIONS), "mix"])
        if base is not None:
            beside = path.parent / str(base)
            values = read_model(str(beside if beside.is_file() else base), may_extend=False) | values
        config_from(values)
        return values
