"""Keeps the best of a job's stages at hand, so that a heuristic need rank only the stages that changed.

A ranking is a tournament tree for each job. The higher tier wins, then the higher score, then the lower row.
"""

from spark_env.heuristics.memory import Memory
from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.layout import NONE, ClusterView
from spark_env.view.stages import is_ready

UNRANKED, NOT_READY_TIER, READY_TIER = range(3)


@inlined_kernel
def ready_first(stage: Record, is_ranked: bool) -> int:
    """The usual tier: a ready stage beats one where executors would have to wait."""
    return (READY_TIER if is_ready(stage) else NOT_READY_TIER) if is_ranked else UNRANKED


@kernel
def rank(view: ClusterView, memory: Memory, ranking: int, stage: Record, tier: int, score: float) -> None:
    job = view.jobs[stage.job]
    nodes = memory.rankings[ranking, 2 * job.first_stage :]
    node = job.end_stage - job.first_stage + stage.row - job.first_stage
    if tier == UNRANKED and nodes[node].tier == UNRANKED:
        return
    nodes[node].tier, nodes[node].score, nodes[node].row = tier, score, stage.row
    while node > 1:
        climber, rival = nodes[node], nodes[node ^ 1]
        wins = (climber.tier, climber.score, rival.row) > (rival.tier, rival.score, climber.row)
        winner, node = climber if wins else rival, node // 2
        nodes[node].tier, nodes[node].score, nodes[node].row = winner.tier, winner.score, winner.row


@inlined_kernel
def leader(memory: Memory, ranking: int, job: Record) -> Record:
    """The `tier`, `score` and `row` of the job's best stage. The tier is UNRANKED if none is ranked."""
    return memory.rankings[ranking, 2 * job.first_stage + 1]


@inlined_kernel
def leading_row(memory: Memory, ranking: int, job: Record) -> int:
    best = leader(memory, ranking, job)
    return NONE if best.tier == UNRANKED else best.row
