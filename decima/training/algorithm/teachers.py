"""Picks the heuristic that a warm start imitates."""

from typing import NamedTuple

from decima.training.settings import MEASURED
from spark_env.heuristics.heuristic import Heuristic, Parameters
from spark_env.heuristics.just_in_time import JUST_IN_TIME
from spark_env.heuristics.registry import HEURISTICS
from spark_env.heuristics.srpt import SRPT, SrptParameters, rough_guesses
from spark_env.objectives.objective import Objective
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic


class TunedTeacher(NamedTuple):
    name: str
    parameters: tuple[float, ...]


def teacher_for(episode: Episode, teacher: str | TunedTeacher, objective: Objective) -> Heuristic:
    """No one heuristic suits all jobs, so by default several play the episode, and the best teaches."""
    if isinstance(teacher, TunedTeacher):
        return HEURISTICS[teacher.name].with_parameters(teacher.parameters)
    time_unit_ms = episode.catalogue.time_unit_ms
    if teacher != MEASURED:
        named = HEURISTICS[teacher]
        return named.with_parameters(named.parameters.for_time_unit(time_unit_ms))
    tries = rough_guesses(time_unit_ms, episode.cluster.exec_cap)
    heuristics = (SRPT, JUST_IN_TIME, *(HEURISTICS[each] for each in objective.baselines))
    rivals = [each.with_parameters(guess) for each in heuristics for guess in _guesses(each, tries)]
    return min(rivals, key=lambda rival: objective.accrued_by_end(run_heuristic(episode, rival)))


def _guesses(heuristic: Heuristic, caps: list[SrptParameters]) -> list[Parameters]:
    return list(caps) if isinstance(heuristic.parameters, SrptParameters) else [heuristic.parameters]
