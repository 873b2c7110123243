"""Schemes' parameters, to and from the settings that give them."""

import dataclasses
import math
from typing import Any, TypeAlias

from decima.schedulers.labels import scheme_names
from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.settings import LEARNED, SPARK_POOLS, SchemeOptions
from spark_env.heuristics.heuristic import Evolution, GridSearch, Heuristic, Parameters
from spark_env.heuristics.registry import HEURISTICS
from spark_env.support.errors import InputError, shown
from spark_env.support.settings import Reasons

SHORTHANDS = {
    "weighted_fair": ("fair_alpha",),
    "graphene": ("graphene_numbers",),
    "srpt": ("srpt_numbers",),
    "just_in_time": ("just_in_time_numbers", "srpt_numbers"),
}
"""Settings that give all of a heuristic's parameters at once. The first that is given counts."""


Tunable: TypeAlias = Heuristic | PythonScheme


def tunable_named(name: str) -> Tunable | None:
    """A heuristic or a user's class, if it has parameters."""
    found = PythonScheme(name) if ":" in name else HEURISTICS.get(name)
    return found if found is not None and found.is_tunable else None


def shorthand_in_use(options: SchemeOptions, name: str) -> str | None:
    return next((each for each in SHORTHANDS.get(name, ()) if getattr(options, each) not in (None, ())), None)


def given_parameters(options: SchemeOptions, name: str) -> Parameters:
    """None if the settings give none of this scheme's."""
    named, shorthand = named_parameters(options).get(name, {}), shorthand_in_use(options, name)
    if (scheme := tunable_named(name)) is None:
        return None
    if shorthand:
        values = getattr(options, shorthand)
        scheme = scheme.with_parameters(values if isinstance(values, tuple) else [values])
    return scheme.parameters._replace(**named) if shorthand or named else None


def names_to_tune(options: SchemeOptions) -> list[str]:
    """The schemes whose parameters are left to tuning."""
    return [
        name
        for name in scheme_names(options)
        if (scheme := tunable_named(name)) is not None
        and (options.tune_srpt or isinstance(scheme.tuning, GridSearch))
        and given_parameters(options, name) is None
    ]


def with_parameters(options: SchemeOptions, name: str, parameters: Parameters) -> SchemeOptions:
    changes: dict[str, Any]
    if name in SHORTHANDS:
        changes = {SHORTHANDS[name][0]: tuple(parameters) if len(parameters) > 1 else parameters[0]}
    else:
        named = (f"{name}.{field}={value:.12g}" for field, value in parameters._asdict().items())
        changes = {"parameters": (*options.parameters, *named)}
    return dataclasses.replace(options, **changes)


def named_parameters(options: SchemeOptions) -> dict[str, dict[str, float]]:
    """What the setting `parameters` gives, by scheme."""
    ranges = {
        f"{name}.{field}": each
        for name in (*HEURISTICS, *scheme_names(options))
        if options.parameters and (scheme := tunable_named(name)) is not None
        for field, each in scheme.ranges.items()
    }
    by_scheme: dict[str, dict[str, float]] = {}
    for text in options.parameters:
        key, _, number = text.partition("=")
        if key not in ranges:
            own = [each for each in ranges if each.rpartition(".")[0] == key.rpartition(".")[0]]
            known = own or dict.fromkeys(f"{each.rpartition('.')[0]}.NAME" for each in ranges)
            raise InputError(
                f"unknown parameter {shown(key)}; write NAME=VALUE with one of {', '.join(known)}"
            )
        (lowest, highest, _), (name, _, field) = ranges[key], key.rpartition(".")
        if not lowest <= (value := _number(number)) <= highest:
            raise InputError(f"{key} must be a number from {lowest:g} to {highest:g}, not {shown(number)}")
        by_scheme.setdefault(name, {})[field] = value
    return by_scheme


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def unused_by_schemes(
    options: SchemeOptions, *, has_table: bool = False, has_classes: bool = False
) -> Reasons:
    """`has_classes` says that classes were given in Python, which may have parameters to tune."""
    names, to_tune = scheme_names(options), names_to_tune(options)
    if LEARNED not in names:
        yield f"{LEARNED} is not among the schemes", ["saved_model"]
    if SPARK_POOLS not in names:
        yield f"{SPARK_POOLS} is not among the schemes", ["pool_file"]
    for name, values in named_parameters(options).items():
        is_shared = name == "srpt" and "just_in_time" in names
        if name in SHORTHANDS and len(values) == len(HEURISTICS[name].parameters) and not is_shared:
            yield f"--parameters gives all of {name}'s", SHORTHANDS[name][:1]
    in_use = {shorthand_in_use(options, name) for name in names}
    for name, (shorthand, *_) in SHORTHANDS.items():
        if shorthand not in in_use:
            yield f"{name} is not among the schemes", [shorthand] * (name not in names)
    if absent := sorted(named_parameters(options).keys() - names):
        yield f"for {', '.join(absent)}, which is not among the schemes", ["parameters"]
    if has_classes:
        return
    if not any(name not in HEURISTICS or isinstance(HEURISTICS[name].tuning, Evolution) for name in to_tune):
        yield "no scheme is left for it to tune", ["tune_srpt"] * options.tune_srpt
    if not to_tune:
        yield "nothing is tuned", ["tuning_jobs", *["learn_obj"] * (not has_table)]
