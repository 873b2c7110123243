"""Picks the heuristic that a warm start imitates."""

from typing import NamedTuple

from decima.training.settings import MEASURED
from spark_env.heuristics.heuristic import Heuristic, Parameters
from spark_env.heuristics.just_in_time import JUST_IN_TIME
from spark_env.heuristics.registry import HEURISTICS
from spark_env.heuristics.srpt import SRPT, SrptParameters, rough_guesses, under_rules
from spark_env.objectives.objective import Objective
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic


class TunedTeacher(NamedTuple):
    """A heuristic with the parameters that tuning found for a run's jobs."""

    name: str
    parameters: tuple[float, ...]


def teacher_for(episode: Episode, teacher: str | TunedTeacher, objective: Objective) -> Heuristic:
    """The heuristic to imitate. None suits all jobs, so by default the best of several here teaches."""
    if isinstance(teacher, TunedTeacher):
        return HEURISTICS[teacher.name].with_parameters(teacher.parameters)
    time_unit_ms, rules = episode.catalogue.time_unit_ms, episode.cluster.rules
    if teacher != MEASURED:
        named = HEURISTICS[teacher]
        return under_rules(named.with_parameters(named.parameters.for_time_unit(time_unit_ms)), rules)
    caps = rough_guesses(time_unit_ms, episode.cluster.exec_cap)
    rivals = dict.fromkeys(
        under_rules(heuristic.with_parameters(guess), rules)
        for heuristic in (SRPT, JUST_IN_TIME, *(HEURISTICS[name] for name in objective.baselines))
        for guess in _guesses(heuristic, caps)
    )
    return min(rivals, key=lambda rival: objective.accrued_by_end(run_heuristic(episode, rival)))


def _guesses(heuristic: Heuristic, caps: list[SrptParameters]) -> list[Parameters]:
    return list(caps) if isinstance(heuristic.parameters, SrptParameters) else [heuristic.parameters]
