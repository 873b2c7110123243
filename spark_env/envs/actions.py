"""Turns an env's action into an answer. These kernels also run as plain Python, for a single env.

`nodes` is where the env's stages begin and end in the buffers.
"""

from spark_env.envs.observation import Buffers
from spark_env.jit import inlined_kernel
from spark_env.view.deciding import answer_of
from spark_env.view.layout import NONE, Answer, ClusterView

DECLINE = -1
MASKED = Answer(NONE, 0)


@inlined_kernel
def answer_for(
    view: ClusterView,
    buffers: Buffers,
    nodes: tuple[int, int],
    position: int,
    executors: int,
    exec_class: int,
) -> Answer:
    """The answer that serves the stage at this position in the observation, or MASKED."""
    node, offer = nodes[0] + position, view.state["offer"]
    if position == DECLINE:
        return MASKED if view.state["stalled"] else answer_of(NONE, offer, NONE)
    if node >= nodes[1] or not buffers.stages[node, exec_class - len(view.classes)]:
        return MASKED
    return answer_of(buffers.rows[node], min(executors, offer), exec_class)


@inlined_kernel
def first_open(view: ClusterView, buffers: Buffers, nodes: tuple[int, int]) -> Answer:
    """What takes the place of a masked action: the whole offer, for the first stage that may have it."""
    for node in range(*nodes):
        for exec_class in range(len(view.classes)):
            if buffers.stages[node, exec_class - len(view.classes)]:
                return answer_of(buffers.rows[node], view.state["offer"], NONE)
    return MASKED
