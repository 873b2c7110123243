"""Translates to and from the flags that give all of a heuristic's parameters at once, as `--srpt_numbers`."""

from collections.abc import Iterable

import numpy as np

from decima.schedulers.labels import scheme_names
from decima.schedulers.parameters import named_parameters
from decima.schedulers.schemes import HeuristicScheme, Scheme, Tunable
from decima.schedulers.settings import SchemeFlags
from decima.support.flag_text import as_words
from spark_env.heuristics.registry import HEURISTICS
from spark_env.support.errors import InputError
from spark_env.support.settings import Reasons

_SHORTHANDS = {
    "weighted_fair": ("fair_alpha",),
    "graphene": ("graphene_numbers",),
    "srpt": ("srpt_numbers",),
    "just_in_time": ("just_in_time_numbers", "srpt_numbers"),
}
"""The flags for each heuristic. The first that is given counts."""


def with_shorthand(scheme: Scheme, flags: SchemeFlags) -> Scheme:
    """The scheme with its shorthand's numbers, but for those that `parameters` has given it by name."""
    if not isinstance(scheme, HeuristicScheme) or not (shorthand := _given_for(scheme.name, flags)):
        return scheme
    loaded, numbers = scheme.parameters, np.atleast_1d(getattr(flags, shorthand))
    if len(numbers) != len(loaded):
        raise InputError(f"{shorthand} takes exactly {len(loaded)} numbers: {', '.join(loaded._fields)}")
    named = {field: getattr(loaded, field) for field in scheme.chosen}
    return scheme.with_parameters(loaded._make(numbers)._replace(**named))


def unused_shorthands(flags: SchemeFlags) -> Reasons:
    names, named = scheme_names(flags), named_parameters(flags)
    effective = {
        _given_for(name, flags)
        for name in _SHORTHANDS
        if name in names and len(named.get(name, ())) < len(HEURISTICS[name].parameters)
    }
    for name, (shorthand, *_) in _SHORTHANDS.items():
        if name not in names and shorthand not in effective:
            yield f"{name} is not among the schemes", [shorthand]
        elif shorthand not in effective:
            yield f"--parameters gives all of {name}'s", [shorthand]


def _given_for(name: str, flags: SchemeFlags) -> str | None:
    """The shorthand that counts for a scheme, if any is given."""
    return next((flag for flag in _SHORTHANDS.get(name, ()) if getattr(flags, flag) not in (None, ())), None)


def parameter_flags(schemes: Iterable[Tunable]) -> list[str]:
    """The flags that give these schemes their parameters."""
    flags, entries = [], []
    for scheme in schemes:
        if scheme.name in _SHORTHANDS:
            flags.append(f"--{_SHORTHANDS[scheme.name][0]} {as_words(tuple(scheme.parameters))}")
        else:
            entries += [
                f"{scheme.name}.{field}={as_words(value)}" for field, value in _to_give(scheme).items()
            ]
    return [*flags, f"--parameters {' '.join(entries)}"] if entries else flags


def _to_give(scheme: Tunable) -> dict[str, float]:
    """The first parameter, so that the scheme counts as given, and any others that are not defaults."""
    first, values = scheme.parameters._fields[0], scheme.parameters._asdict()
    defaults = HEURISTICS[scheme.name].parameters._asdict() if scheme.name in HEURISTICS else {}
    return {field: value for field, value in values.items() if field == first or value != defaults.get(field)}
