"""Shortest remaining work first, under a cap on executors that grows with that work."""

import math
from itertools import product
from typing import Annotated, NamedTuple

from spark_env.cluster.settings import SPARK_RULES
from spark_env.heuristics.heuristic import Evolution, Heuristic, Range
from spark_env.heuristics.memory import Memory, parameters_of
from spark_env.heuristics.picks import decline, grant, pick_critical
from spark_env.jit import inlined_kernel, kernel
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs, held_beside_offer

_REFERENCE_WORK_S, _REFERENCE_EXECUTORS = 500.0, 50


class SrptParameters(NamedTuple):
    """The numbers of a job's cap and score. The defaults were tuned for TPC-H on 50 executors."""

    log_cap: Annotated[float, Range(-20, 20, 0.4)] = 3.73
    home_cap_bonus: Annotated[float, Range(-3, 3, 0.3)] = 0.55
    work_exponent: Annotated[float, Range(-2, 2, 0.15)] = 0.52
    jobs_exponent: Annotated[float, Range(-3, 3, 0.2)] = -0.62
    home_preference: Annotated[float, Range(-5, 5, 0.4)] = 0.3
    over_cap_penalty: Annotated[float, Range(0, 30, 2.0)] = 7.0
    over_cap_share: Annotated[float, Range(-0.5, 1.2, 0.5)] = 1.0
    """How much of the offer a job gets when it wins from over its cap. At 0, the offer is declined."""

    def for_time_unit(self, time_unit_ms: float) -> "SrptParameters":
        """The same caps for a workload whose clock runs faster or slower than TPC-H's."""
        return self._replace(log_cap=self.log_cap - self.work_exponent * math.log(time_unit_ms / 1000))


UNCAPPED = SrptParameters(log_cap=20.0)


def under_rules(heuristic: Heuristic, rules: str) -> Heuristic:
    """The heuristic as it runs under these rules, unless the user gives it caps.

    Caps suit executors that travel between jobs. Under Spark's rules they only hold the first job back.
    """
    if rules != SPARK_RULES or not isinstance(heuristic.parameters, SrptParameters):
        return heuristic
    return heuristic._replace(parameters=heuristic.parameters._replace(log_cap=UNCAPPED.log_cap))


@kernel
def _srpt(view: ClusterView, memory: Memory) -> Answer:
    parameters = parameters_of(memory, SrptParameters)
    best_job, best_score, best_executors = NONE, math.inf, 0
    for job_id in active_jobs(view):
        if view.jobs[job_id].candidates > 0:
            score, executors = bid(view, job_id, parameters)
            if score < best_score:
                best_job, best_score, best_executors = job_id, score, executors
    return grant_or_decline(view, pick_critical(view, best_job, memory), best_executors)


@inlined_kernel
def bid(view: ClusterView, job_id: int, parameters: SrptParameters) -> tuple[float, int]:
    return capped_bid(view, job_id, parameters, _log_work(view, job_id), view.state.active_jobs)


@inlined_kernel
def _log_work(view: ClusterView, job_id: int) -> float:
    return math.log((1.0 + view.jobs[job_id].unstarted_work_ms / 1000) / _REFERENCE_WORK_S)


@inlined_kernel
def capped_bid(
    view: ClusterView, job_id: int, parameters: SrptParameters, priority: float, sharers: float
) -> tuple[float, int]:
    """The job's score, of which the lowest wins, and the executors that it would then get.

    `priority` is a logarithm, and `sharers` is how many jobs it shares the cluster with, itself included.
    """
    state, log_work = view.state, _log_work(view, job_id)
    is_home = job_id == state.home_job
    log_cap = parameters.log_cap + parameters.jobs_exponent * math.log(sharers)
    log_cap = log_cap + parameters.home_cap_bonus * is_home + parameters.work_exponent * log_work
    cap = max(1, math.ceil(min(math.exp(log_cap), 2.0 * state.executors)))
    room = cap - held_beside_offer(view, job_id)
    score = priority - parameters.home_preference * is_home + parameters.over_cap_penalty * (room <= 0)
    return score, room if room > 0 else math.ceil(parameters.over_cap_share * state.offer)


@inlined_kernel
def grant_or_decline(view: ClusterView, row: int, executors: int) -> Answer:
    if executors <= 0 and not view.state.stalled:
        return decline(view)
    return grant(view, row, max(1, executors))


def rough_guesses(time_unit_ms: float, executors: int) -> list[SrptParameters]:
    """Three untuned choices: caps scaled to the jobs and the cluster, the default caps, and no caps."""
    scaled = SrptParameters().for_time_unit(time_unit_ms)
    log_cap = scaled.log_cap + 0.5 * math.log(executors / _REFERENCE_EXECUTORS)
    return [scaled._replace(log_cap=log_cap), SrptParameters(), UNCAPPED]


def _guesses(time_unit_ms: float, executors: int) -> list[SrptParameters]:
    """Caps from loose to tight, each with a job at its cap given some of the offer, or none."""
    scaled, *_ = rough_guesses(time_unit_ms, executors)
    # From a share of 1, a search could not see that declining is an option.
    shifted = product((0, 1.5, -1.5, -3), (0.4, 0.0))
    return [scaled._replace(log_cap=scaled.log_cap + shift, over_cap_share=share) for shift, share in shifted]


SRPT = Heuristic(
    "the job with the least work left, up to a cap", _srpt, SrptParameters(), Evolution(_guesses, (UNCAPPED,))
)
