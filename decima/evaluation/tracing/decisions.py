"""Plays one episode a decision at a time, and notes what was on offer and what was chosen."""

from typing import Any, NamedTuple

import numpy as np

from decima.policy.actor import Actor, Probabilities
from decima.schedulers.schemes import PolicyScheme, Scheme, SparkScheme
from spark_env.simulator.episode import Episode, outcome, start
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


class Decision(NamedTuple):
    time_ms: int
    offer: int
    home_job: int | None
    options: list[Option]
    chosen: int
    """An index into `options`."""
    executors: int
    """The most that the scheduler gave, or those that it declined."""
    exec_class: int | None
    count_probability: float | None
    """Of that many executors of that class, given the stage."""

    def as_entry(self) -> dict[str, Any]:
        return self._asdict() | {"options": [each._asdict() for each in self.options]}


def play_and_note(scheme: Scheme, episode: Episode) -> tuple[AnySimulation, list[Decision]]:
    """The finished simulation has a span for each task. Spark's own modes make no decisions."""
    if isinstance(scheme, SparkScheme) and episode.cluster.has_spark_rules:
        step(sim := start(episode, record_tasks=True, mode=scheme.mode), NO_ANSWER)
        outcome(sim)
        return sim, []
    if isinstance(scheme, SparkScheme):
        scheme.check_rules(episode.cluster)
    sim, decisions, options = start(episode, record_tasks=True), [], 0
    actor, view = Actor(scheme.policy) if isinstance(scheme, PolicyScheme) else None, read_only(sim.visible)
    decide = actor.decider(view, episode.action_seed()) if actor else scheme.decider(view, episode)

    def noting(_: ClusterView) -> Answer:
        nonlocal options
        answer = decide()
        decisions.append(_decision(view, episode, answer, actor.latest_probabilities() if actor else None))
        if (options := options + len(decisions[-1].options)) > _MOST_OPTIONS:
            raise InputError(f"the episode's decisions have over {_MOST_OPTIONS:,} options; trace fewer jobs")
        return answer

    run_stepwise(sim, noting)
    return sim, decisions


def _decision(view: ClusterView, episode: Episode, answer: Answer, odds: Probabilities | None) -> Decision:
    state, first_row = view.state, int(view.jobs["first_stage"][view.active[0]])
    rows = (
        first_row + np.flatnonzero(view.stages["candidate"][first_row : state["arrived_stages"]])
    ).tolist()
    options = [*(_option(view, episode, row) for row in rows), Option()]
    if odds:
        options = [each._replace(probability=own) for each, own in zip(options, odds.options, strict=True)]
    return Decision(
        time_ms=int(state["now_ms"]),
        offer=int(state["offer"]),
        home_job=None if state["home_job"] == NONE else int(view.jobs["position"][state["home_job"]]),
        options=options,
        chosen=len(rows) if answer.row == NONE else rows.index(answer.row),
        executors=int(answer.executors),
        exec_class=None if answer.exec_class == NONE else int(answer.exec_class),
        count_probability=odds.of_count if odds else None,
    )


def _option(view: ClusterView, episode: Episode, row: int) -> Option:
    stage = view.stages[row]
    job = view.jobs[stage["job"]]
    return Option(
        job=int(job["position"]),
        name=episode.job_name(job["position"]),
        stage=int(row - job["first_stage"]),
        ready=bool(stage["unfinished_parents"] == 0),
        uncovered_tasks=int(stage["uncovered"]),
        job_work_left_s=round(float(job["unstarted_work_ms"]) / 1000, 3),
    )
