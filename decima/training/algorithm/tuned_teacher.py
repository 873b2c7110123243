"""Tunes a heuristic for a run's own jobs, for its warm start to imitate."""

from dataclasses import replace

from decima.schedulers.tuning import Tuner, affordable_jobs
from decima.training.algorithm.teachers import TunedTeacher, teacher_for
from decima.training.settings import MEASURED, TrainConfig
from spark_env.scenario.episodes import draw_episodes
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.stepping import run_heuristic
from spark_env.workload.jobs import Workload

_TUNING_JOBS, _FEWEST_TUNING_JOBS = 300, 100
_CONTEST_EPISODES = 10
_SHORTEST_WARM_START = 20
"""A shorter one learns too little for the finer points to matter."""
_CLEAR_LEAD = 0.98
"""Short of this, a pupil is better off with several teachers, who show it more ways to schedule."""


def tuned_teacher(config: TrainConfig, workload: Workload) -> TunedTeacher | None:
    """None where the untuned teachers are about as good, or where tuning would take more than seconds."""
    recipe, traffic = config.recipe, config.scenario.traffic
    if recipe.teacher != MEASURED or recipe.warm_start_iterations < _SHORTEST_WARM_START or config.mix:
        return None
    jobs = affordable_jobs(workload, _TUNING_JOBS)
    if jobs < max(_FEWEST_TUNING_JOBS, traffic.num_init_dags) or recipe.objective(1.0).reads_job_attributes:
        return None
    traffic = replace(traffic, num_stream_dags=min(traffic.num_stream_dags, jobs))
    scenario = Scenario.of(replace(config.scenario, traffic=traffic), workload)
    objective = recipe.objective(scenario.catalogue.time_unit_ms)
    name, tuned = Tuner(scenario, jobs, objective).strongest()

    episodes = scenario.episodes(draw_episodes(workload, traffic, _CONTEST_EPISODES, "teach"), "teach")
    own = sum(objective.cost(run_heuristic(each, tuned)) for each in episodes)
    untuned = sum(
        objective.cost(run_heuristic(each, teacher_for(each, MEASURED, objective))) for each in episodes
    )
    return TunedTeacher(name, tuple(tuned.parameters)) if own < _CLEAR_LEAD * untuned else None
