"""What a network of one's own costs, and how good it gets, on the README's setting and one core."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from decima.evaluation.compare import compare
from decima.evaluation.statistics import time_figures
from decima.policy.settings import BUILT_IN
from decima.schedulers.schemes import PolicyScheme
from decima.studies.benchmark.commands import MAIN_JOB
from decima.studies.benchmark.figure import Measured, baselines
from decima.studies.benchmark.learning import cpu_s, iterated
from decima.training.algorithm.setup import build_setup
from decima.training.algorithm.state import TrainingState
from decima.training.runs.folder import BEST
from decima.training.runs.resolving import RunSpec, resolve_quietly
from decima.training.runs.run import run_training
from decima.workers.local import Agents
from spark_env.scenario.scenario import Scenario

_TRAINING_S, _ITERATIONS, _TUNING_JOBS = 600, 5, 1500
_FEW_EPISODES, _MANY_EPISODES = 10, 200


def own_network(stream: Scenario, network: str) -> Iterator[Measured]:
    traffic = {"num_init_dags": MAIN_JOB.num_init_dags, "num_stream_dags": MAIN_JOB.num_stream_dags}
    with tempfile.TemporaryDirectory() as folder:
        options = {"model_folder": folder, "num_agents": 1, "time_budget": _TRAINING_S}
        spec = resolve_quietly({"workload": stream.workload, "network": network, **traffic, **options})
        state = run_training(spec, progress=False)[1].state
        scheme = PolicyScheme.load(Path(folder, BEST), [network])
    scenario = Scenario.of(spec.config.scenario, spec.workload)
    yield Measured("RL iterations in ten minutes", spec.config.recipe.rl_done(state.iteration))
    compare(scenario, scenario.arrivals(1), {"own": scheme})  # This loads the compiled code.
    for count in (_FEW_EPISODES, _MANY_EPISODES):
        started = time.process_time()
        own = compare(scenario, scenario.arrivals(count), {"own": scheme}).outcomes["own"]
        rate = sum(outcome.decisions for outcome in own) / (time.process_time() - started)
        yield Measured(f"Decisions in compare, on {count} episodes", rate, "a CPU second")
    rivals = baselines(scenario, ["srpt"], ["srpt"], _TUNING_JOBS)
    for name, outcomes in compare(scenario, scenario.arrivals(_MANY_EPISODES), rivals).outcomes.items():
        yield Measured(
            f"Its mean over that of {name}", time_figures(own).mean_jct_s / time_figures(outcomes).mean_jct_s
        )
    own_s, built_in_s = _iteration_s(spec, network, state), _iteration_s(spec, BUILT_IN, None)
    yield Measured("An iteration of RL", own_s, "CPU s")
    yield Measured("The same over the built-in network's, with that recipe", own_s / built_in_s)


def _iteration_s(spec: RunSpec, network: str, state: TrainingState | None) -> float:
    config = replace(spec.config, architecture=replace(spec.config.architecture, network=network))
    with Agents(setup := build_setup(config, spec.workload), 1) as pool:
        state = iterated(setup, state or TrainingState.initial(config), pool, 1)
        before_s = cpu_s(pool)
        iterated(setup, state, pool, _ITERATIONS)
        return (cpu_s(pool) - before_s) / _ITERATIONS
