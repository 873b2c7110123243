"""Turns named values, from flags, model files or a saved run, into a training config, and back."""

import dataclasses
import difflib
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

from decima.config import Architecture, Checks, JobSource, MixEntry, Recipe, Traffic, TrainConfig
from decima.files import shipped_folder
from spark_env.cluster import Cluster
from spark_env.errors import InputError, located, shown
from spark_env.settings import Settings
from spark_env.text_files import check_format, read_text, with_plain_keys

FORMAT = 1
TRAIN_SECTIONS = (JobSource, Cluster, Traffic, Architecture, Recipe, Checks)

_Section = TypeVar("_Section", bound=Settings)


def names_in(*sections: type[Settings]) -> list[str]:
    return [field.name for section in sections for field in dataclasses.fields(section)]


def section_from(section: type[_Section], values: Mapping[str, Any]) -> _Section:
    return section(**{name: values[name] for name in names_in(section) if name in values})


def config_from(values: Mapping[str, Any]) -> TrainConfig:
    entries = values.get("mix", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"mix must be a list of tables, written [[mix]], not {shown(entries)}")
    mix = []
    for number, entry in enumerate(entries):
        with located(f"mix entry {number}"):
            _refuse_unknown(entry, names_in(MixEntry))
            mix.append(MixEntry(**entry))
    sections: list[Any] = [section_from(section, values) for section in TRAIN_SECTIONS]
    return dataclasses.replace(TrainConfig(*sections), mix=tuple(mix))


def overridden(model: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """The model's values under the flags, which take the place of its mix's choices too."""
    fixed = {*flags, "load"} if "stream_interval" in flags else set(flags)
    mix = [
        {name: value for name, value in entry.items() if name not in fixed} for entry in model.get("mix", [])
    ]
    return {
        **model,
        **flags,
        "mix": [entry | {"load": flags["load"]} for entry in mix] if "load" in flags else mix,
    }


def config_as_values(config: TrainConfig) -> dict[str, Any]:
    *sections, mix = dataclasses.asdict(config).values()
    return {name: value for section in sections for name, value in section.items()} | {"mix": list(mix)}


def read_model(name_or_file: str) -> dict[str, Any]:
    """A model file's values. Its tables only group them for the reader."""
    shipped = shipped_folder("models")
    path = Path(name_or_file) if Path(name_or_file).is_file() else shipped / f"{name_or_file}.toml"
    if not path.is_file():
        names = ", ".join(sorted(each.stem for each in shipped.glob("*.toml")))
        raise InputError(f"{name_or_file}: no such model file. The shipped models are {names}")
    with located(path):
        try:
            document = with_plain_keys(tomllib.loads(read_text(path)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}") from None
        check_format({"format": document.pop("format", FORMAT)}, FORMAT)
        values: dict[str, Any] = {}
        for key, member in document.items():
            for name, value in (
                with_plain_keys(member) if isinstance(member, dict) and key != "mix" else {key: member}
            ).items():
                if name in values:
                    raise InputError(f"{name} is set twice")
                values[name] = value
        _refuse_unknown(values, [*names_in(*TRAIN_SECTIONS), "mix"])
        config_from(values)
        return values


def _refuse_unknown(values: Mapping[str, Any], known: Collection[str]) -> None:
    for name in values:
        if name not in known:
            meant = difflib.get_close_matches(name, known, 1)
            raise InputError(
                f"unknown setting {shown(name)}" + (f"; did you mean {meant[0]}?" if meant else "")
            )
