"""Translates to and from the flags that give all of a heuristic's parameters at once, as `--srpt_numbers`."""

from collections.abc import Iterable
from dataclasses import replace

from decima.schedulers.labels import scheme_names
from decima.schedulers.parameters import named_parameters
from decima.schedulers.schemes import Tunable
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


def spelled_out(flags: SchemeFlags) -> SchemeFlags:
    """The flags, with each shorthand's numbers put in front of the `parameters`, which may override them."""
    entries = []
    for name, shorthand in _in_use(flags).items():
        fields, given = HEURISTICS[name].parameters._fields, getattr(flags, shorthand)
        values = given if isinstance(given, tuple) else [given]
        if len(values) != len(fields):
            raise InputError(f"{shorthand} takes exactly {len(fields)} numbers: {', '.join(fields)}")
        entries += [f"{name}.{field}={value}" for field, value in zip(fields, values, strict=True)]
    return replace(flags, parameters=(*entries, *flags.parameters))


def unused_shorthands(flags: SchemeFlags) -> Reasons:
    named, in_use = named_parameters(flags), _in_use(flags)
    effective = [
        shorthand
        for name, shorthand in in_use.items()
        if len(named.get(name, ())) < len(HEURISTICS[name].parameters)
    ]
    for name, (shorthand, *_) in _SHORTHANDS.items():
        if shorthand not in effective:
            why = (
                f"--parameters gives all of {name}'s"
                if name in in_use
                else f"{name} is not among the schemes"
            )
            yield why, [shorthand]


def _in_use(flags: SchemeFlags) -> dict[str, str]:
    """The shorthand that counts, for each of the schemes that has been given one."""
    return {
        name: shorthand
        for name in scheme_names(flags)
        for shorthand in reversed(_SHORTHANDS.get(name, ()))
        if getattr(flags, shorthand) not in (None, ())
    }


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
