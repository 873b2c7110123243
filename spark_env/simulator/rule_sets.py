"""The two steps in which the rule sets differ. The simulation's type picks them, so only its own compile."""

from collections.abc import Callable
from typing import Any

from spark_env.jit import specialises
from spark_env.simulator import engine, rounds
from spark_env.simulator.spark import engine as spark_engine
from spark_env.simulator.spark import plans
from spark_env.simulator.spark.state import SparkSimulation
from spark_env.simulator.state import AnySimulation
from spark_env.view.layout import Answer


def advance(sim: AnySimulation) -> bool:
    """Run up to the next open offer. False means that the episode is over, or that a heartbeat is due."""
    raise TypeError("only compiled code can call this")


def carry_out(sim: AnySimulation, answer: Answer) -> None:
    """Act on a scheduler's answer to the open offer."""
    raise TypeError("only compiled code can call this")


@specialises(advance)
def _compiled_advance(sim: Any) -> Callable[..., Any]:
    of_rule_set: Any = spark_engine.advance if sim.instance_class is SparkSimulation else engine.advance
    return lambda sim: of_rule_set(sim)


@specialises(carry_out)
def _compiled_carry_out(sim: Any, answer: Any) -> Callable[..., Any]:
    of_rule_set: Any = plans.add_to_plan if sim.instance_class is SparkSimulation else rounds.carry_out
    return lambda sim, answer: of_rule_set(sim, answer)
