"""Finds the earlier run that a running query is most like, going by its task counts so far."""

import math

from decima.schedulers.learning_srpt.knowledge import Knowledge, nth_submitted, submitted_sets
from spark_env.jit import kernel
from spark_env.view.layout import NONE, ClusterView

# A misfit is the log of a ratio of task counts, and these are on the same scale.
_OUT_OF_ORDER, _OTHER_PATHS = 0.5, 2.0
_TIE = 1e-9


@kernel
def match(view: ClusterView, known: Knowledge, job_id: int) -> None:
    """Choose the query's `like` again, if it or its plan's runs have changed. The latest run wins a tie."""
    query, sets = known.queries[job_id], submitted_sets(known, job_id)
    run_id = NONE if query.plan == NONE else known.latest_runs[query.plan]
    if (query.matched_sets, query.matched_latest) == (sets, run_id):
        return
    query.like, query.matched_sets, query.matched_latest, least = NONE, sets, run_id, math.inf
    while run_id != NONE:
        if submitted_sets(known, run_id) >= sets:
            misfit = _line_up(view, known, job_id, run_id)
            if misfit < least - _TIE:
                query.like, least = run_id, misfit
        run_id = known.queries[run_id].earlier_run
    if query.like != NONE:
        _line_up(view, known, job_id, query.like + 0)


@kernel
def _line_up(view: ClusterView, known: Knowledge, job_id: int, run_id: int) -> float:
    """Give each of the query's task sets one of the run's, and return the misfit of all."""
    run_sets, is_taken = submitted_sets(known, run_id), known.is_taken
    for place in range(run_sets):
        is_taken[place] = False
    total = 0.0 if known.queries[job_id].fingerprint == known.queries[run_id].fingerprint else _OTHER_PATHS
    for number in range(submitted_sets(known, job_id)):
        stage, best, least = nth_submitted(view, known, job_id, number), NONE, math.inf
        for place in range(run_sets):
            if not is_taken[place]:
                misfit = abs(math.log(stage.tasks / nth_submitted(view, known, run_id, place).tasks))
                # Stages may come in another order, but only a close count is evidence of that.
                misfit = misfit if best == NONE else _OUT_OF_ORDER + 4 * misfit
                if misfit < least - _TIE:
                    best, least = place, misfit
        is_taken[best], known.sets[stage.row].place_in_run = True, best
        total += least
    return total
