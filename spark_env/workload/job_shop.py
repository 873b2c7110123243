"""A job shop as a workload. An operation is a stage of one task, and a machine a class of one executor."""

from collections.abc import Iterable
from typing import Any

from spark_env.support.randomness import generator
from spark_env.workload.jobs import Job, Stage, Workload

_MACHINES = (5, 10, 15, 20)
_JOBS = 200
"""Enough that an episode, which draws from them, seldom has one twice."""
_LONGEST_S = 99


def shop_stages(route: Iterable[tuple[int, int]], machines: range) -> list[Stage]:
    """A job's stages, from each operation's machine and seconds."""
    stages = []
    for index, (machine, seconds) in enumerate(route):
        (cpu, memory), parents = _resources(machine, machines), [index - 1] if index else []
        stages.append(
            Stage(1, 1000 * seconds, parents=parents, name=f"machine {machine}", cpu=cpu, memory=memory)
        )
    return stages


def shop_cluster(machines: range) -> dict[str, Any]:
    cpus, memories = zip(*(_resources(machine, machines) for machine in machines), strict=True)
    classes = {"exec_group_num": (1,) * len(machines), "exec_cpus": cpus, "exec_mems": memories}
    return {"exec_cap": len(machines), "reoffer": True, "moving_delay": 0, "warmup_delay": 0, **classes}


def _resources(machine: int, machines: range) -> tuple[int, int]:
    """A machine's CPUs and memory. One rises as the other falls, so none can stand in for another."""
    return machine - machines.start + 1, machines.stop - machine


def generate_job_shop(seed: int, origin: str) -> Workload:
    """Jobs that visit every machine once, in a random order and for a random time, as in Taillard (1993)."""
    random, machines = generator(seed, "job shop"), range(_MACHINES[seed % len(_MACHINES)])

    def job(number: int) -> Job:
        order, seconds = random.permutation(machines), random.integers(1, _LONGEST_S + 1, len(machines))
        return Job(f"job-{number}", shop_stages(zip(order.tolist(), seconds.tolist(), strict=True), machines))

    return Workload(list(map(job, range(_JOBS))), origin, shop_cluster(machines))
