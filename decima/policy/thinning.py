"""Leaves decisions out of a tape, with every slot that only they used."""

import numpy as np
from numpy.typing import NDArray

from decima.policy.tape import USED, Tape
from spark_env.jit import Records, entry_point, new_record
from spark_env.view.layout import NONE


def thinned(tape: Tape, is_kept: NDArray[np.bool_]) -> Tape:
    """A copy that holds only the decisions marked in `is_kept`."""
    used = tape.used
    jobs, edges = tape.jobs[: used["jobs"]], tape.edges[: used["edges"]]
    members = tape.members[: used["members"]]
    job_is_kept = is_kept[jobs["decision"]]
    dag_is_kept = _marked(used["dags"], jobs["dag"][job_is_kept])
    member_is_kept = dag_is_kept[members["dag"]]
    if used["has_whole_jobs"]:
        stage_is_kept = dag_is_kept[tape.stages["dag"][: used["stages"]]]
    else:
        stage_is_kept = _marked(used["stages"], members["stage"][member_is_kept])
        _mark_descendants(edges, stage_is_kept)
    candidate_is_kept = job_is_kept[tape.candidates["job"][: used["candidates"]]]
    counts = tape.counts[: used["counts"]]
    is_of_chosen = counts["candidate"] == tape.decisions["candidate"][counts["decision"]]
    count_is_kept = is_kept[counts["decision"]] & is_of_chosen
    decision, job, dag, stage, candidate, count = map(
        _new_slots, (is_kept, job_is_kept, dag_is_kept, stage_is_kept, candidate_is_kept, count_is_kept)
    )
    slots = {
        "stages": _kept(tape.stages, stage_is_kept, dag=dag),
        "edges": _kept(edges, stage_is_kept[edges["parent"]], parent=stage, child=stage),
        "members": _kept(members, member_is_kept, dag=dag, stage=stage),
        "jobs": _kept(jobs, job_is_kept, dag=dag, decision=decision),
        "candidates": _kept(tape.candidates, candidate_is_kept, stage=stage, job=job),
        "counts": _kept(tape.counts, count_is_kept, decision=decision, candidate=candidate),
        "decisions": _kept(tape.decisions, is_kept, candidate=candidate, count=count),
    }
    lengths = {name: len(rows) for name, rows in slots.items()}
    return Tape(
        used=new_record(USED, dags=dag_is_kept.sum(), has_whole_jobs=used["has_whole_jobs"], **lengths),
        **slots,
        stage_features=_kept(tape.stage_features, stage_is_kept),
        job_features=_kept(tape.job_features, job_is_kept),
        job_hindsight=_kept(tape.job_hindsight, job_is_kept),
        cluster_features=_kept(tape.cluster_features, is_kept),
        coming_arrivals=_kept(tape.coming_arrivals, is_kept),
        candidate_features=_kept(tape.candidate_features, candidate_is_kept),
        count_features=_kept(tape.count_features, count_is_kept),
    )


@entry_point
def _mark_descendants(edges: Records, is_marked: NDArray[np.bool_]) -> None:
    """One pass is enough, as a stage's edges come after those of its children."""
    for edge in range(len(edges) - 1, -1, -1):
        is_marked[edges[edge].child] |= is_marked[edges[edge].parent]


def _marked(slots: int, kept: NDArray[np.int32]) -> NDArray[np.bool_]:
    is_kept = np.zeros(slots, np.bool_)
    is_kept[kept] = True
    return is_kept


def _new_slots(is_kept: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Where each kept slot goes. NONE is the last index, and so stays NONE."""
    return np.append(np.cumsum(is_kept) - 1, NONE).astype(np.int32)


def _kept(rows: Records, is_kept: NDArray[np.bool_], **new_slots: NDArray[np.int32]) -> Records:
    """The marked rows, with the named fields pointing to where their slots have gone."""
    rows = rows.take(np.flatnonzero(is_kept), axis=0)
    for field, slots in new_slots.items():
        rows[field] = slots[rows[field]]
    return rows
