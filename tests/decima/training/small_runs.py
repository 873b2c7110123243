"""Runs small enough to train on in a test."""

from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.algorithm.setup import build_setup
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.unit import Unit, run_unit
from decima.training.runs.metrics import read_metrics
from decima.training.runs.recipes import config_from, read_model
from spark_env.workload.sources import load_workload

SMALL = {
    "exec_cap": 20,
    "num_init_dags": 6,
    "num_stream_dags": 0,
    "tpch_size": ["2g", "20g"],
    "validation_jobs": 120,
}


def setup_of(model="default", **changes):
    config = config_from(read_model(model) | SMALL | changes)
    return build_setup(config, load_workload(config.scenario.source))


def one_unit(setup, average_cost_rate=0.0, *, imitate=False):
    recipe = setup.config.recipe
    schedule = hyperparameters_at(recipe, 0 if imitate else recipe.warm_start_iterations)
    weights = TrainingState.initial(setup.config).weights
    return run_unit(setup, Unit(weights, 0, 0, schedule, average_cost_rate))


def contents(folder):
    """All of a run's folder that must not depend on the clock, the agents or the stops."""
    metrics = [line | {"wall_s": 0} for line in read_metrics(folder)]
    return metrics, {path.name: path.read_bytes() for path in folder.glob("*.npz")}
