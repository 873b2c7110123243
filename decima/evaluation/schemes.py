"""Schedulers by the names that `--test_schemes` takes."""

import dataclasses
from functools import partial
from typing import Protocol

from decima.config import Schemes, Traffic
from decima.evaluation.tuning import Tuner
from decima.policy.actor import run_policy
from decima.policy.checkpoint import find_checkpoint, load_checkpoint
from spark_env.cluster import Cluster
from spark_env.errors import InputError, shown
from spark_env.heuristics import HEURISTICS, run_heuristic
from spark_env.heuristics.shortest_first import SrptNumbers
from spark_env.simulator.episode import Episode, Outcome
from spark_env.workload import Workload

LEARNED = "learn"


class Scheme(Protocol):
    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome: ...


def tuned(settings: Schemes, workload: Workload, cluster: Cluster, traffic: Traffic) -> Schemes:
    """The settings, with the numbers filled in that they leave to tuning."""
    tuner = partial(Tuner, workload, cluster, traffic, settings.tuning_jobs)
    if "weighted_fair" in settings.test_schemes and settings.fair_alpha is None:
        settings = dataclasses.replace(settings, fair_alpha=tuner().fair_alpha())
    if "srpt" in settings.test_schemes and settings.tune_srpt:
        settings = dataclasses.replace(settings, srpt_numbers=tuple(tuner().srpt_numbers()), tune_srpt=False)
    return settings


def load_schemes(settings: Schemes) -> dict[str, Scheme]:
    return {name: _scheme(name, settings) for name in settings.test_schemes}


def _scheme(name: str, settings: Schemes) -> Scheme:
    if name == LEARNED:
        return partial(run_policy, policy=load_checkpoint(find_checkpoint(settings.saved_model)).policy)
    if name not in HEURISTICS:
        raise InputError(f"unknown scheme {shown(name)}; the schemes are {', '.join([*HEURISTICS, LEARNED])}")
    heuristic = HEURISTICS[name]._replace(srpt_numbers=SrptNumbers(*settings.srpt_numbers))
    if name == "weighted_fair" and settings.fair_alpha is not None:
        heuristic = heuristic._replace(alpha=settings.fair_alpha)
    return partial(run_heuristic, heuristic=heuristic)
