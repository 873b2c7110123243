"""Our reading of the paper's Graphene*: weighted fair shares, with troublesome stages started together."""

from collections.abc import Callable
from itertools import product
from typing import Annotated, NamedTuple

import numpy as np

from spark_env.heuristics.heuristic import GridSearch, Heuristic, Parameters, Range
from spark_env.heuristics.memory import Memory, changed_rows, parameters_of
from spark_env.heuristics.picks import decline, grant
from spark_env.heuristics.ranking import leader, leading_row, rank, ready_first
from spark_env.heuristics.shares import job_under_its_share
from spark_env.jit import inlined_kernel, kernel
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import is_covered, path_work_ms

# Rankings: two of candidates, and one of troublesome stages that wait for a parent.
_ORDINARY, _TROUBLESOME, _BLOCKED = range(3)
# The last of each makes no stage troublesome.
_LONG_SHARES, _HUNGRY_SHARES = (0.1, 0.3, 0.6, 1.1), (0.25, 0.5, 0.75, 1.0)


class GrapheneParameters(NamedTuple):
    alpha: Annotated[float, Range(-2.2, 2.2, 0.2)] = 0.0
    long_share: Annotated[float, Range(0, 1.1, 0.3)] = 0.5
    """A stage is long from this share of the work of its job's largest."""
    hungry_share: Annotated[float, Range(0, 1, 0.25)] = 0.75
    """A stage is memory-hungry above this share of the largest executor's memory."""


@kernel
def _graphene(view: ClusterView, memory: Memory) -> Answer:
    """Troublesome stages go last while one of them is still blocked, and first once all can start."""
    parameters = parameters_of(memory, GrapheneParameters)
    job_id, room = job_under_its_share(view, parameters.alpha)
    if job_id == NONE:
        return decline(view)
    _rank_stages(view, job_id, memory, parameters)
    job = view.jobs[job_id]
    all_can_start = leading_row(memory, _BLOCKED, job) == NONE
    preferred = leader(memory, _TROUBLESOME if all_can_start else _ORDINARY, job)
    other = leader(memory, _ORDINARY if all_can_start else _TROUBLESOME, job)
    return grant(view, preferred.row if preferred.tier >= other.tier else other.row, room)


@inlined_kernel
def _rank_stages(view: ClusterView, job_id: int, memory: Memory, parameters: GrapheneParameters) -> None:
    memo, rows, hungry_memory = memory.jobs[job_id], changed_rows(view, job_id, memory), 0.0
    for row in rows:  # The job's value is the work from which a stage is long.
        memo.value = max(
            memo.value, parameters.long_share * view.stages[row].tasks * view.stages[row].nominal_ms
        )
    for exec_class in range(len(view.classes)):
        hungry_memory = max(hungry_memory, parameters.hungry_share * view.classes[exec_class].memory)
    for row in rows:
        stage = view.stages[row]
        is_troublesome = stage.tasks * stage.nominal_ms >= memo.value or stage.memory > hungry_memory > 0
        ranking = _TROUBLESOME if is_troublesome else _ORDINARY
        rank(view, memory, ranking, stage, ready_first(stage, stage.candidate), path_work_ms(stage))
        is_blocked = is_troublesome and not is_covered(stage) and stage.uncovered_parents > 0
        rank(view, memory, _BLOCKED, stage, ready_first(stage, is_blocked), 0.0)


def _grid(tuned: Callable[[str], Parameters]) -> list[GrapheneParameters]:
    """The parameters to try: every pair of thresholds, around weighted_fair's best exponent."""
    alphas = (tuned("weighted_fair").alpha + np.array([-0.2, 0, 0.2])).round(1).tolist()
    return [GrapheneParameters(*values) for values in product(alphas, _LONG_SHARES, _HUNGRY_SHARES)]


GRAPHENE = Heuristic(
    "weighted fair shares, with long and memory-hungry stages started together",
    _graphene,
    GrapheneParameters(),
    GridSearch(_grid),
    for_classes=True,
)
