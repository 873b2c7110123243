"""Runs every scheme on every episode."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from decima.evaluation.first_run import compile_side_by_side
from decima.evaluation.lineup import groups_of
from decima.policy.playing import check_policy_fits
from decima.policy.weights import Policy
from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.schemes import PolicyScheme, Scheme
from decima.support.threads import map_in_threads
from decima.workers.connect import connect
from decima.workers.settings import AgentOptions
from spark_env.cluster.settings import Cluster
from spark_env.jit.heartbeat import listening
from spark_env.objectives.outcome import Outcome
from spark_env.scenario import job_attributes
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.arrivals import Arrivals
from spark_env.simulator.episode import Episode, check_size
from spark_env.support.errors import InputError, StallError
from spark_env.support.notices import notice
from spark_env.support.progress import progress_bar
from spark_env.support.users_code import UsersCodeFailed
from spark_env.workload.jobs import Workload


class Comparison(NamedTuple):
    workload: Workload
    cluster: Cluster
    arrivals: dict[int, Arrivals]
    """By episode number."""
    outcomes: dict[str, list[Outcome]]
    """By scheme, in the order of `arrivals`."""
    groups: Mapping[str, tuple[str, ...]] = {}
    """The schemes that differ only in their training seeds, by the label that they share in tables."""


class _Work(NamedTuple):
    episodes: list[Episode]
    schemes: dict[str, Scheme]
    pictured_episodes: int
    with_times_alone: bool

    @property
    def policies(self) -> list[Policy]:
        return [each.policy for each in self.schemes.values() if isinstance(each, PolicyScheme)]


def compare(
    scenario: Scenario,
    arrivals: dict[int, Arrivals],
    schemes: Mapping[str, Scheme],
    pictured_episodes: int = 0,
    agent_options: AgentOptions | None = None,
    *,
    with_times_alone: bool = False,
) -> Comparison:
    work = _Work(scenario.episodes(arrivals), dict(schemes), pictured_episodes, with_times_alone)
    _refuse_what_cannot_fit(work)
    if agent_options and agent_options.dask_address is not None:
        with progress_bar("simulating on Dask"), connect(work, agent_options, notice) as pool:
            by_episode = pool.map(_run_episode, range(len(arrivals)))
    else:
        by_episode = _run_here(work)
    outcomes = {name: [each[name] for each in by_episode] for name in schemes}
    return Comparison(scenario.workload, scenario.cluster, arrivals, outcomes, groups_of(schemes))


def _refuse_what_cannot_fit(work: _Work) -> None:
    networks = {each.architecture for each in work.policies}
    for episode in work.episodes:
        check_size(episode.catalogue, episode.arrivals)
        for architecture in networks:
            check_policy_fits(architecture, episode)


def _run_here(work: _Work) -> list[dict[str, Outcome]]:
    jobs = len(work.schemes) * sum(len(each.arrivals.time_ms) for each in work.episodes)
    positions = range(len(work.episodes))
    compile_side_by_side(work.episodes[0], work.policies)
    with progress_bar("simulating", jobs) as bar, listening(bar.update):
        # A user's own scheduler need not be safe to share between threads.
        if any(isinstance(each, PythonScheme) for each in work.schemes.values()):
            return [_run_episode(work, position) for position in positions]
        return map_in_threads(partial(_run_episode, work), positions)


def _run_episode(work: _Work, position: int) -> dict[str, Outcome]:
    episode, outcomes = work.episodes[position], {}
    if work.with_times_alone:
        episode = job_attributes.with_times_alone(episode)
    for name, scheme in work.schemes.items():
        try:
            outcomes[name] = scheme(episode, record_spans=position < work.pictured_episodes)
        except (InputError, UsersCodeFailed, StallError) as error:
            error.args = (f"{name}, episode {episode.key[-1]}: {error}",)
            raise
    return outcomes
