"""The scheme `learning_srpt`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from decima.schedulers.learning_srpt.knowledge import Knowledge, no_knowledge
from decima.schedulers.learning_srpt.least_work import least_work
from decima.schedulers.settings import LEARNING_SRPT
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode
from spark_env.simulator.spark.state import SparkSimulation
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.stepping import run_decider
from spark_env.support.errors import InputError
from spark_env.view.deciding import compiled
from spark_env.view.layout import Answer, read_only
from spark_env.workload.job_attributes import STATED_ATTRIBUTES


class LearningSrpt:
    """The plug-in with no workload file. Each driver begins by knowing no query."""

    attributes_read = STATED_ATTRIBUTES
    is_random = False

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        return run_decider(episode, self.decider, record_spans=record_spans)

    def decider(self, sim: AnySimulation, episode: Episode) -> Callable[[], Answer]:
        return partial(compiled(least_work), read_only(sim.visible), knowledge_at_start(sim, episode))

    def provenance(self) -> dict[str, Any]:
        description = "the least work left for its weight, as learned from earlier queries"
        return {"kind": "heuristic", "name": LEARNING_SRPT, "description": description, "parameters": {}}


def knowledge_at_start(sim: AnySimulation, episode: Episode) -> Knowledge:
    if not (isinstance(sim, SparkSimulation) and (spark := episode.catalogue.spark)):
        raise InputError("it needs --rules spark; the nearest scheme under decima's rules is weighted_srpt")
    return no_knowledge(sim, [spark.fingerprints[job] for job in episode.arrivals.job_in_workload])
