"""Picks what a warm start imitates: one scheduler for the run, or the best heuristic for each episode."""

from pathlib import Path

from decima.policy.checkpoint import find_checkpoint
from decima.schedulers.fitting import fitted
from decima.schedulers.labels import HEURISTIC_NAMES
from decima.schedulers.schemes import HeuristicScheme, Scheme, SparkScheme, load_scheme
from decima.schedulers.settings import TUNED_HEURISTIC, WITH_POLICY, SchemeOptions
from decima.schedulers.strongest import strongest_heuristic
from decima.schedulers.tuning import affordable_jobs
from decima.schedulers.tuning_episodes import tuning_episodes
from decima.training.settings import MEASURED, TrainConfig
from spark_env.heuristics.heuristic import GridSearch, Heuristic, Parameters
from spark_env.heuristics.just_in_time import JUST_IN_TIME
from spark_env.heuristics.registry import HEURISTICS
from spark_env.heuristics.srpt import SRPT, SrptParameters, rough_guesses, under_rules
from spark_env.objectives.objective import Objective
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError, located
from spark_env.workload.jobs import Workload

_EPISODE_JOBS, _FEWEST_EPISODE_JOBS = 300, 100
_CONTEST_EPISODES = 10
_SHORTEST_WARM_START = 20
"""A shorter one learns too little for the finer points to matter."""
_CLEAR_LEAD = 0.98
"""Short of this, a pupil is better off with several teachers, who show it more ways to schedule."""


def teacher_for(episode: Episode, teacher: Scheme | None, objective: Objective) -> Heuristic | Scheme:
    """What to imitate on this episode. No heuristic suits all jobs, so by default several are tried."""
    if isinstance(teacher, HeuristicScheme):
        if isinstance(caps := teacher.parameters, SrptParameters) and not teacher.chosen:
            scaled = teacher.heuristic.with_parameters(caps.for_time_unit(episode.catalogue.time_unit_ms))
            return under_rules(scaled, episode.cluster.rules)
        return teacher.heuristic
    return teacher or _best_untuned(episode, objective)


def _best_untuned(episode: Episode, objective: Objective) -> Heuristic:
    time_unit_ms, rules = episode.catalogue.time_unit_ms, episode.cluster.rules
    caps = rough_guesses(time_unit_ms, episode.cluster.exec_cap)
    rivals = dict.fromkeys(
        under_rules(heuristic.with_parameters(guess), rules)
        for heuristic in (SRPT, JUST_IN_TIME, *(HEURISTICS[name] for name in objective.baselines))
        for guess in _guesses(heuristic, caps)
    )
    return min(rivals, key=lambda rival: objective.accrued_by_end(run_heuristic(episode, rival)))


def _guesses(heuristic: Heuristic, caps: list[SrptParameters]) -> list[Parameters]:
    return list(caps) if isinstance(heuristic.parameters, SrptParameters) else [heuristic.parameters]


def run_teacher(config: TrainConfig, workload: Workload, saved_model: str | None) -> Scheme | None:
    """The one teacher of a whole run, if it has one. `learn` and `lookahead` use its `saved_model`."""
    if (name := config.recipe.teacher) == MEASURED:
        return _tuned_teacher(config, workload)
    options = SchemeOptions(
        learn_obj=config.recipe.learn_obj, saved_model=saved_model, network=(config.architecture.network,)
    )
    with located("teacher"):
        scheme = load_scheme(teaching_checkpoint(name) or name, options)
        if name == TUNED_HEURISTIC and config.mix:
            raise InputError(f"{name} is tuned for one kind of jobs, so with a mix, use {MEASURED}")
        if isinstance(scheme, SparkScheme):
            scheme.check_rules(config.scenario.cluster)
    if name in HEURISTICS and not isinstance(HEURISTICS[name].tuning, GridSearch):
        return scheme  # Its caps are scaled for each episode.
    return fitted({name: scheme}, options, Scenario.of(config.scenario, workload))[name]


def teaching_checkpoint(teacher: str) -> Path | None:
    """The file that a teacher's name stands for, if it is not a scheme's name."""
    if teacher in (MEASURED, *HEURISTIC_NAMES, *WITH_POLICY):
        return None
    try:
        return find_checkpoint(teacher)
    except InputError:
        return None


def _tuned_teacher(config: TrainConfig, workload: Workload) -> Scheme | None:
    """The strongest heuristic, or None where the untuned teachers are about as good or the jobs are large."""
    recipe, traffic = config.recipe, config.scenario.traffic
    if recipe.warm_start_iterations < _SHORTEST_WARM_START or config.mix:
        return None
    longest = affordable_jobs(workload, _EPISODE_JOBS)
    if (
        longest < max(_FEWEST_EPISODE_JOBS, traffic.num_init_dags)
        or recipe.objective(1.0).reads_job_attributes
    ):
        return None
    scenario = Scenario.of(config.scenario, workload)
    objective = recipe.objective(scenario.catalogue.time_unit_ms)
    if (strongest := strongest_heuristic(scenario, objective)).name not in HEURISTICS:
        return None  # One of Spark's own modes makes no decisions to imitate.

    episodes = tuning_episodes(scenario, "teacher", _CONTEST_EPISODES * min(traffic.jobs, longest), longest)
    tuned = [run_heuristic(episode, strongest.heuristic) for episode in episodes]
    untuned = [run_heuristic(episode, _best_untuned(episode, objective)) for episode in episodes]
    return strongest if objective.figure_of(tuned) < _CLEAR_LEAD * objective.figure_of(untuned) else None
