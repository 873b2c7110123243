import numpy as np

from decima.studies.benchmark.figure import stream_scenario
from decima.studies.benchmark.learning import iterated, stream_setup
from decima.training.algorithm.state import TrainingState
from decima.workers.local import Agents
from spark_env.workload.settings import JobSource


def test_the_timed_iterations_come_after_a_warm_start_that_is_kept():
    setup = stream_setup(stream_scenario(JobSource()), warm_start_iterations=2, units=1, piece_jobs=2)
    start = TrainingState.initial(setup.config)
    with Agents(setup, 1) as pool:
        warm = iterated(setup, start, pool, 0)
        later = iterated(setup, warm, pool, 3)
    assert (warm.iteration, later.iteration) == (2, 5)
    assert not np.array_equal(warm.weights, start.weights)
