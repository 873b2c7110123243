"""Draws the episodes that tuning runs. They are like a scenario's own, and no evaluation uses them."""

import math
from dataclasses import replace
from itertools import count

import numpy as np

from spark_env.scenario.episodes import draw_episode, traffic_like
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Traffic
from spark_env.simulator.arrivals import Arrivals
from spark_env.simulator.episode import Episode
from spark_env.support.randomness import generator

_LONGEST_STREAM = 500


def tuning_episodes(scenario: Scenario, key: str, jobs: float, longest: float = math.inf) -> list[Episode]:
    """Episodes with at least this many jobs in all, each cut down to about `longest`."""
    purpose, episodes = f"tune {key}", []
    for number in count():
        if scenario.replayed:
            random = generator(scenario.traffic.seed, purpose, number, "arrivals")
            setting, replayed = _one_replay(scenario, random)
            traffic = _shortened(traffic_like([replayed], scenario.traffic), longest)
            arrivals = _resampled(replayed, traffic, random)
        else:
            setting, traffic = scenario, _shortened(scenario.traffic, longest)
            arrivals = draw_episode(scenario.workload, traffic, number, purpose)
        episodes += setting.episodes({number: arrivals}, purpose)
        if (jobs := jobs - traffic.jobs) <= 0:
            break
    return episodes


def _shortened(traffic: Traffic, longest: float) -> Traffic:
    batch, stream = traffic.num_init_dags, min(traffic.num_stream_dags, _LONGEST_STREAM)
    share = min(1.0, longest / (batch + stream))
    return replace(traffic, num_init_dags=math.ceil(share * batch), num_stream_dags=math.ceil(share * stream))


def _one_replay(scenario: Scenario, random: np.random.Generator) -> tuple[Scenario, Arrivals]:
    """Any of the replayed episodes or, if applications have executors of their own, any application."""
    replayed, recording = list(scenario.replayed.values()), scenario.recording
    if not (recording and recording.slot_counts and scenario.spec.on_recorded_executors):
        return scenario, replayed[random.integers(len(replayed))]
    application = random.integers(len(recording.slot_counts))
    is_its_job, slots = recording.application == application, recording.slot_counts[application][:, 1].max()
    time_ms, jobs, _ = replayed[0]
    return scenario.resized(int(slots)), Arrivals(time_ms[is_its_job], jobs[is_its_job])


def _resampled(replayed: Arrivals, traffic: Traffic, random: np.random.Generator) -> Arrivals:
    """New arrivals whose jobs and gaps are drawn from the replayed ones, so that they are as bursty."""
    gaps_ms = random.choice(np.trim_zeros(np.diff(replayed.time_ms), "f"), traffic.num_stream_dags)
    time_ms = np.concatenate([np.zeros(traffic.num_init_dags, np.int64), np.cumsum(gaps_ms)])
    return Arrivals(time_ms, random.choice(replayed.job_in_workload, traffic.jobs))
