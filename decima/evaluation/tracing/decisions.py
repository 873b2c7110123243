"""Plays one episode a decision at a time, and notes what was on offer and what was chosen."""

from typing import Any, NamedTuple

import numpy as np

from decima.policy.actor import Probabilities
from decima.policy.networks import actor_of
from decima.schedulers.lookahead.search import Lookahead, Trial
from decima.schedulers.schemes import PolicyScheme, Scheme, SparkScheme
from spark_env.jit import Record
from spark_env.simulator.drivers import DriverEpisode
from spark_env.simulator.episode import outcome, start
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.stepping import NO_ANSWER, run_stepwise, step
from spark_env.support.errors import InputError
from spark_env.view.layout import NONE, Answer, ClusterView, read_only

_MOST_OPTIONS = 5_000_000


class Option(NamedTuple):
    """A candidate stage. The option to decline has no job."""

    job: int | None = None
    name: str | None = None
    stage: int | None = None
    ready: bool | None = None
    uncovered_tasks: int | None = None
    job_work_left_s: float | None = None
    probability: float | None = None


class Tried(NamedTuple):
    """An answer that `lookahead` played out."""

    option: int
    executors: int
    exec_class: int | None
    futures: int
    expected_cost: float


class Decision(NamedTuple):
    time_ms: int
    offer: int
    home_job: int | None
    options: list[Option]
    chosen: int
    """An index into `options`."""
    executors: int
    """The most executors that the scheduler gave, or those that it declined."""
    exec_class: int | None
    count_probability: float | None
    """The probability of that many executors of that class, given the stage."""
    tried: list[Tried]

    def as_entry(self) -> dict[str, Any]:
        entry = self._asdict() | {"options": [option._asdict() for option in self.options]}
        del entry["tried"]
        return entry | {"tried": [tried._asdict() for tried in self.tried]} if self.tried else entry


def play_and_note(scheme: Scheme, driver: DriverEpisode) -> tuple[AnySimulation, list[Decision]]:
    """Give the finished simulation, with a span for each task, and its decisions. Spark's modes make none."""
    episode = driver.episode
    if isinstance(scheme, SparkScheme) and episode.cluster.has_spark_rules:
        step(sim := start(episode, record_tasks=True, mode=scheme.mode), NO_ANSWER)
        outcome(sim)
        return sim, []
    if isinstance(scheme, SparkScheme):
        scheme.check_rules(episode.cluster)
    sim, decisions, options = start(episode, record_tasks=True), [], 0
    actor, view = actor_of(scheme.policy) if type(scheme) is PolicyScheme else None, read_only(sim.visible)
    decide = actor.decider(view, episode.action_seed()) if actor else scheme.decider(sim, episode)

    def noting(_: ClusterView) -> Answer:
        nonlocal options
        answer = decide()
        odds = actor.latest_probabilities() if actor else None
        trials = decide.trials if isinstance(decide, Lookahead) else []
        decisions.append(_decision(view, driver, answer, odds, trials))
        if (options := options + len(decisions[-1].options)) > _MOST_OPTIONS:
            raise InputError(f"the episode's decisions have over {_MOST_OPTIONS:,} options; trace fewer jobs")
        return answer

    run_stepwise(sim, noting)
    return sim, decisions


def _decision(
    view: ClusterView, driver: DriverEpisode, answer: Answer, odds: Probabilities | None, trials: list[Trial]
) -> Decision:
    state, first_row = view.state, int(view.jobs["first_stage"][view.active[0]])
    rows = (
        first_row + np.flatnonzero(view.stages["candidate"][first_row : state["arrived_stages"]])
    ).tolist()
    options = [*(_option(view, driver, row) for row in rows), Option()]
    if odds:
        options = [
            option._replace(probability=odds.by_row.get(row, 0.0))
            for option, row in zip(options, [*rows, NONE], strict=True)
        ]

    def as_logged(given: Answer) -> tuple[int, int, int | None]:
        option = len(rows) if given.row == NONE else rows.index(given.row)
        return option, int(given.executors), None if given.exec_class == NONE else int(given.exec_class)

    chosen, executors, exec_class = as_logged(answer)
    return Decision(
        time_ms=int(state["now_ms"]),
        offer=int(state["offer"]),
        home_job=None if state["home_job"] == NONE else _number(driver, view.jobs[state["home_job"]]),
        options=options,
        chosen=chosen,
        executors=executors,
        exec_class=exec_class,
        count_probability=odds.of_count if odds else None,
        tried=[Tried(*as_logged(trial.answer), trial.futures, trial.expected_cost) for trial in trials],
    )


def _number(driver: DriverEpisode, job: Record) -> int:
    """A job's place among the whole episode's arrivals."""
    return int(driver.positions[job["position"]])


def _option(view: ClusterView, driver: DriverEpisode, row: int) -> Option:
    stage = view.stages[row]
    job = view.jobs[stage["job"]]
    return Option(
        job=_number(driver, job),
        name=driver.episode.job_name(job["position"]),
        stage=int(row - job["first_stage"]),
        ready=bool(stage["unfinished_parents"] == 0),
        uncovered_tasks=int(stage["uncovered"]),
        job_work_left_s=round(float(job["unstarted_work_ms"]) / 1000, 3),
    )
