"""Reads the setting `parameters`, and says which of the schemes' settings have no effect."""

import math

from decima.schedulers.labels import scheme_names
from decima.schedulers.lookahead.budget import LookaheadParameters
from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.settings import (
    LEARNED,
    LOOKAHEAD,
    SPARK_POOLS,
    WITH_POLICY,
    SchemeOptions,
)
from spark_env.heuristics.heuristic import Range, declared_ranges
from spark_env.heuristics.registry import HEURISTICS
from spark_env.support.errors import InputError, shown
from spark_env.support.settings import Reasons


def named_parameters(options: SchemeOptions) -> dict[str, dict[str, float]]:
    """The values that `parameters` gives, by scheme and field. Of two for one field, the later counts."""
    by_scheme: dict[str, dict[str, float]] = {}
    for entry in options.parameters:
        key, _, number = entry.partition("=")
        name, _, field = key.rpartition(".")
        if field not in (ranges := _ranges_of(name, options)):
            tunable = [
                other
                for other in dict.fromkeys((*HEURISTICS, LOOKAHEAD, *scheme_names(options)))
                if _ranges_of(other, options)
            ]
            known = [f"{name}.{field}" for field in ranges] or [f"{other}.NAME" for other in tunable]
            raise InputError(
                f"unknown parameter {shown(key)}; write NAME=VALUE with one of {', '.join(known)}"
            )
        lowest, highest, _ = ranges[field]
        if not lowest <= (value := _number(number)) <= highest:
            raise InputError(f"{key} must be a number from {lowest:g} to {highest:g}, not {shown(number)}")
        by_scheme.setdefault(name, {})[field] = value
    return by_scheme


def _ranges_of(name: str, options: SchemeOptions) -> dict[str, Range]:
    """The parameters of a built-in scheme, or of a user's class that is among the schemes."""
    if name == LOOKAHEAD:
        return declared_ranges(LookaheadParameters)
    if ":" in name and name in scheme_names(options):
        return PythonScheme(name).ranges
    return HEURISTICS[name].ranges if name in HEURISTICS and HEURISTICS[name].is_tunable else {}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def unused_by_schemes(options: SchemeOptions) -> Reasons:
    """The settings that are for schemes which are not among these."""
    names = scheme_names(options)
    if not set(WITH_POLICY) & set(names):
        yield f"{LEARNED} is not among the schemes", ["saved_model"]
    if SPARK_POOLS not in names:
        yield f"{SPARK_POOLS} is not among the schemes", ["pool_file"]
    if absent := sorted(named_parameters(options).keys() - names):
        yield f"for {', '.join(absent)}, which is not among the schemes", ["parameters"]
