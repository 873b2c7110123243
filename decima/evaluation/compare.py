"""Plays every scheme on every episode, and keeps the outcomes. Figures are computed from those later."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from decima.evaluation.copies import originals, positions_to_keep
from decima.evaluation.first_run import compile_side_by_side
from decima.policy.networks import run_episodes
from decima.policy.own_network.lockstep import SIMULATIONS_IN_STEP
from decima.policy.playing import check_policy_fits
from decima.policy.weights import Policy
from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.schemes import PolicyScheme, Scheme
from decima.support.threads import map_in_threads
from decima.training.runs.kept_weights import kept_weights
from decima.workers.connect import connect
from decima.workers.settings import AgentOptions
from spark_env.cluster.settings import Cluster
from spark_env.jit.heartbeat import listening
from spark_env.objectives.outcome import Outcome
from spark_env.scenario import job_attributes
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.arrivals import Arrivals
from spark_env.simulator.drivers import split_by_driver
from spark_env.simulator.episode import Episode, check_size
from spark_env.support.errors import InputError, StallError
from spark_env.support.notices import notice
from spark_env.support.progress import progress_bar
from spark_env.support.users_code import UsersCodeFailed
from spark_env.workload.jobs import Workload


class Comparison(NamedTuple):
    """What became of the same episodes under each scheme."""

    workload: Workload
    cluster: Cluster
    arrivals: dict[int, Arrivals]
    """Each episode's arrivals, by its number."""
    outcomes: dict[str, list[Outcome]]
    """Each scheme's outcomes, in the order of `arrivals`."""
    groups: Mapping[str, tuple[str, ...]] = {}
    """The schemes that differ only in their training seeds, by the label that they share in tables."""
    caveats: Sequence[str] = ()
    """A sentence for each policy that RL has not trained. A table gives them in place of its verdict."""


class _Work(NamedTuple):
    episodes: list[Episode]
    originals: list[int]
    schemes: dict[str, Scheme]
    pictured_episodes: int
    with_times_alone: bool

    def to_run(self, position: int) -> dict[str, Scheme]:
        """The schemes that must play an episode. A copy is played only by those that may vary."""
        is_original = self.originals[position] == position
        return {label: scheme for label, scheme in self.schemes.items() if is_original or scheme.is_random}

    @property
    def in_step(self) -> dict[str, Policy]:
        """The policies of users' networks, which play many episodes at once."""
        policies = {
            label: scheme.policy for label, scheme in self.schemes.items() if isinstance(scheme, PolicyScheme)
        }
        return {label: policy for label, policy in policies.items() if not policy.architecture.is_built_in}

    def batches(self) -> list[list[int]]:
        """The positions that those play together."""
        positions = sorted(set(self.originals)) if self.in_step else []
        size = SIMULATIONS_IN_STEP
        return [positions[first : first + size] for first in range(0, len(positions), size)]

    def episode(self, position: int) -> Episode:
        episode = self.episodes[position]
        return job_attributes.with_times_alone(episode) if self.with_times_alone else episode


def compare(
    scenario: Scenario,
    arrivals: dict[int, Arrivals],
    schemes: Mapping[str, Scheme],
    pictured_episodes: int = 0,
    agent_options: AgentOptions | None = None,
    *,
    with_times_alone: bool = False,
    is_count_given: bool = False,
    spans_are_tasks: bool = False,
) -> Comparison:
    """Run the schemes here or on Dask. Episodes that only repeat another are left out of the result.

    A user who has given a count still gets that many of a single episode, as they can narrow no interval.
    """
    episodes = [episode._replace(spans_are_tasks=spans_are_tasks) for episode in scenario.episodes(arrivals)]
    work = _Work(episodes, originals(episodes), dict(schemes), pictured_episodes, with_times_alone)
    _refuse_what_cannot_fit(work)
    if agent_options and agent_options.dask_address is not None:
        with progress_bar("simulating on Dask"), connect(work, agent_options, notice) as pool:
            played = _joined(
                pool.map(_run_episode, range(len(arrivals))), pool.map(_run_batch, work.batches())
            )
    else:
        compile_side_by_side(scenario, schemes.values())
        played = _run_here(work)
    keeps_all = is_count_given and not any(work.originals)
    kept = range(len(episodes)) if keeps_all else positions_to_keep(scenario, work.originals, played)
    outcomes = {label: [_outcome(work, played, label, position) for position in kept] for label in schemes}
    numbered = list(arrivals.items())
    kept_arrivals = dict(numbered[position] for position in kept)
    return Comparison(
        scenario.workload,
        scenario.cluster,
        kept_arrivals,
        outcomes,
        _groups_of(schemes),
        untrained_lines(schemes),
    )


def _refuse_what_cannot_fit(work: _Work) -> None:
    networks = {
        scheme.policy.architecture for scheme in work.schemes.values() if isinstance(scheme, PolicyScheme)
    }
    for episode in (work.episodes[position] for position in dict.fromkeys(work.originals)):
        check_size(episode.catalogue, episode.arrivals)
        for architecture, driver in product(networks, split_by_driver(episode)):
            check_policy_fits(architecture, driver.episode)


def _run_here(work: _Work) -> list[dict[str, Outcome]]:
    positions = range(len(work.episodes))
    jobs = sum(
        len(work.to_run(position)) * len(work.episodes[position].arrivals.time_ms) for position in positions
    )
    with progress_bar("simulating", jobs) as bar, listening(bar.update):
        # A user's own scheduler need not be safe to share between threads.
        if any(isinstance(scheme, PythonScheme) for scheme in work.schemes.values()):
            played = [_run_episode(work, position) for position in positions]
        else:
            played = map_in_threads(partial(_run_episode, work), positions)
        return _joined(played, [_run_batch(work, batch) for batch in work.batches()])


def _joined(
    played: list[dict[str, Outcome]], batches: Sequence[Mapping[int, dict[str, Outcome]]]
) -> list[dict[str, Outcome]]:
    in_step = {position: outcomes for batch in batches for position, outcomes in batch.items()}
    return [outcomes | in_step.get(position, {}) for position, outcomes in enumerate(played)]


def _run_batch(work: _Work, positions: list[int]) -> dict[int, dict[str, Outcome]]:
    episodes = list(map(work.episode, positions))
    pictured = sum(position < work.pictured_episodes for position in positions)
    outcomes = {label: run_episodes(episodes, policy, pictured) for label, policy in work.in_step.items()}
    return {
        position: {label: outcomes[label][place] for label in outcomes}
        for place, position in enumerate(positions)
    }


def _run_episode(work: _Work, position: int) -> dict[str, Outcome]:
    in_step = work.in_step
    schemes = {label: scheme for label, scheme in work.to_run(position).items() if label not in in_step}
    if not schemes:
        return {}
    episode, outcomes = work.episode(position), {}
    for label, scheme in schemes.items():
        try:
            outcomes[label] = scheme(episode, record_spans=position < work.pictured_episodes)
        except (InputError, UsersCodeFailed, StallError) as error:
            error.args = (f"{label}, episode {episode.key[-1]}: {error}",)
            raise
    return outcomes


def _outcome(work: _Work, played: list[dict[str, Outcome]], label: str, position: int) -> Outcome:
    """A scheme's outcome of an episode, which for a copy may be that of the original."""
    outcome = played[position].get(label) or played[work.originals[position]][label]
    return outcome if position < work.pictured_episodes else outcome._replace(spans=outcome.spans[:0])


def _groups_of(schemes: Mapping[str, Scheme]) -> dict[str, tuple[str, ...]]:
    """The labels of each group's seeds, by the group's label."""
    groups: dict[str, tuple[str, ...]] = {}
    for label, scheme in schemes.items():
        if isinstance(scheme, PolicyScheme) and scheme.group is not None:
            groups[scheme.group] = (*groups.get(scheme.group, ()), label)
    return groups


def untrained_lines(schemes: Mapping[str, Scheme]) -> list[str]:
    """A sentence for each checkpoint that a reader would wrongly take for a policy that RL has trained."""
    return [
        f"{label} holds {caveat}."
        for label, scheme in schemes.items()
        if isinstance(scheme, PolicyScheme)
        and not scheme.is_pretrained
        and Path(scheme.name).is_file()
        and (caveat := kept_weights(Path(scheme.name)).caveat)
    ]
