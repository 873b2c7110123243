"""The actor of a user's network: compiled features, and one call of TensorFlow for all that is on show."""

from collections.abc import Callable

from decima.policy.actor import ActingMode, Actor
from decima.policy.graphs import FROM_THE_START, graphs_of
from decima.policy.own_network.deciding import SHOWN, KerasMemory, choose, show, slots_to_show
from decima.policy.own_network.loading import keras_network
from decima.policy.tape import TAPE_SLOTS, Slots
from decima.policy.weights import Policy, zero_policy
from spark_env.jit import Record, entry_point, new_record
from spark_env.view.deciding import compiled
from spark_env.view.layout import Answer, ClusterView

_slots_to_show = entry_point(slots_to_show)


class KerasActor(Actor):
    """Several simulations may share its tape, each with a memory of its own."""

    def __init__(self, policy: Policy, mode: ActingMode = ActingMode(), tape_slots: int = TAPE_SLOTS) -> None:  # noqa: B008
        self._network, self._weights = keras_network(policy.architecture), policy.weights
        super().__init__(zero_policy(policy.architecture), mode, tape_slots)

    def memory_for(self, view: ClusterView, seed: int, simulation: int = 0) -> KerasMemory:
        return KerasMemory(self.new_memory(view, seed), new_record(SHOWN, simulation=simulation))

    def on_this_tape(self, memory: KerasMemory) -> KerasMemory:
        return memory._replace(actor=memory.actor._replace(tape=self.tape, activations=self.activations))

    def evaluate(self, since: Record) -> None:
        """Give what has been shown, after the tape had used this much, the network's outputs."""
        tape, outputs = self.tape, self._network.evaluate(self._weights, graphs_of(self.tape, since))
        for kind, field, output in (
            ("candidates", "logit", outputs.stage),
            ("counts", "logit", outputs.count),
            ("decisions", "logit", outputs.decline),
            ("decisions", "value", outputs.value if self.mode.estimate_values else 0),
            ("jobs", "value", outputs.job_value if self.mode.estimate_values else 0),
        ):
            getattr(tape, kind)[field][since[kind] : tape.used[kind]] = output

    def decider(self, view: ClusterView, seed: int) -> Callable[[], Answer]:
        memory = self.memory_for(view, seed)

        def answer() -> Answer:
            self.rewind(view)
            compiled(show)(view, on_tape := self.on_this_tape(memory))
            self.evaluate(FROM_THE_START)
            return compiled(choose)(view, on_tape)

        return answer

    def _slots_for(self, view: ClusterView) -> Slots:
        return _slots_to_show(view)
