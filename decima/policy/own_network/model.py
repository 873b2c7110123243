"""A user's Keras model as a function of one flat vector of weights, which is all that the trainer knows."""

import random
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from decima.policy.batch import Batch
from decima.policy.graphs import Graphs, Outputs
from decima.policy.own_network.example import example_graphs
from decima.policy.settings import Architecture
from decima.policy.tensorflow_threads import use_one_thread
from decima.policy.weights import Floats
from spark_env.support.errors import InputError, shown
from spark_env.support.users_code import call_users_code

_ROWS_OF = Outputs("candidate_job", "count_candidate", "may_decline", "may_decline", "job_graph")
"""The field of `Graphs` that is as long as each output."""
_LOGITS, _VALUES = Outputs._fields[:3], Outputs._fields[3:]

use_one_thread()


class KerasNetwork:
    """Builds the class once, and checks what it returns."""

    def __init__(self, kind: Any, architecture: Architecture) -> None:
        self.name, self._kind, self._example = architecture.network, kind, example_graphs(architecture)
        if not (isinstance(kind, type) and issubclass(kind, keras.Layer)):
            raise InputError(f"{self.name}: a network must be a subclass of keras.Model")
        self._model, returned = self._built(seed=0)
        self._check(returned)
        self.has_critic = any(name in returned for name in _VALUES)
        self._sizes = [int(np.prod(variable.shape)) for variable in self._model.weights]
        self.size = sum(self._sizes)

    def random_weights(self, seed: int) -> Floats:
        return np.concatenate([variable.numpy() for variable in self._built(seed)[0].weights], axis=None)

    def outputs(self, weights: tf.Tensor, graphs: Graphs) -> Outputs:
        """Call the model with these weights. A value that it does not give is 0."""
        variables = self._model.weights
        values = [
            tf.reshape(piece if variable.trainable else tf.stop_gradient(piece), variable.shape)
            for variable, piece in zip(variables, tf.split(weights, self._sizes), strict=True)
        ]
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            returned = self._users(self._model, graphs)
        shapes = (tf.shape(getattr(graphs, rows)) for rows in _ROWS_OF)
        return Outputs._make(
            tf.reshape(returned[name], shape) if name in returned else tf.zeros(shape)
            for name, shape in zip(Outputs._fields, shapes, strict=True)
        )

    def outputs_on_batch(self, weights: tf.Tensor, batch: Batch) -> Outputs:
        return self.outputs(weights, batch.graphs)

    @cached_property
    def is_critic_weight(self) -> NDArray[np.bool_]:
        tape, returned = self._taped_call()
        variables = self._model.trainable_weights
        gradients = tape.gradient([returned[name] for name in _LOGITS], variables)
        of_policy = {
            id(variable) for variable, found in zip(variables, gradients, strict=True) if found is not None
        }
        return np.repeat([id(variable) not in of_policy for variable in self._model.weights], self._sizes)

    @property
    def weight_layout(self) -> list[str]:
        """Each weight's attribute and shape, which show if a class has changed. Keras's own names vary."""
        owners = {
            id(weight): name
            for name, member in vars(self._model).items()
            if not name.startswith("_")
            for part in keras.tree.flatten(member)
            for weight in (part.weights if isinstance(part, keras.Layer) else [part])
        }
        return [f"{owners.get(id(weight), '')}{tuple(weight.shape)}" for weight in self._model.weights]

    def evaluate(self, weights: Floats, graphs: Graphs) -> Outputs:
        """The outputs as arrays. Each tensor in or out costs as much as a layer, so they are joined."""
        floats, integers = ([graphs[place] for place in places] for places in self._places_by_type)
        lengths = np.array([array.size for array in (*floats, *integers)], np.int32)
        joined = np.concatenate([weights, *floats], axis=None), np.concatenate([lengths, *integers])
        with tf.device("CPU"):  # An ordinary call would spend a fifth of the time matching its arguments.
            tensors = [*map(tf.constant, joined), *self._traced.captured_inputs]
            flat = self._users(self._traced.inference_fn.call_flat, *tensors)[0].numpy()
        if np.isnan(flat).any():
            raise InputError(f"{self.name}: the network gave NaN. If it is being trained, try a lower --lr")
        ends = np.cumsum([len(getattr(graphs, rows)) for rows in _ROWS_OF]).tolist()
        return Outputs._make(flat[first:end] for first, end in zip([0, *ends], ends, strict=False))

    @cached_property
    def _places_by_type(self) -> list[list[int]]:
        return [
            [place for place, array in enumerate(self._example) if array.dtype.kind == kind] for kind in "fi"
        ]

    @cached_property
    def _traced(self) -> Any:
        float_places, integer_places = self._places_by_type

        def on_joined(floats: tf.Tensor, integers: tf.Tensor) -> tf.Tensor:
            float_lengths, integer_lengths, rest = tf.split(
                integers, [len(float_places), len(integer_places), -1]
            )
            weights, *pieces = tf.split(
                floats, tf.concat([[self.size], float_lengths], 0), num=1 + len(float_places)
            )
            pieces += tf.split(rest, integer_lengths, num=len(integer_places))
            by_place = dict(zip([*float_places, *integer_places], pieces, strict=True))
            graphs = Graphs._make(
                tf.reshape(by_place[place], [-1, *like.shape[1:]]) for place, like in enumerate(self._example)
            )
            limit = np.finfo(np.float32).max  # A softmax of infinite logits would be NaN.
            return tf.clip_by_value(tf.concat(list(self.outputs(weights, graphs)), 0), -limit, limit)

        # Handing such small operations from thread to thread would take longer than they do.
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            specs = tf.TensorSpec([None]), tf.TensorSpec([None], tf.int32)
            return tf.function(on_joined, autograph=False).get_concrete_function(*specs)

    def _built(self, seed: int) -> tuple[Any, Any]:
        """A new model, and what it returns for the example. Keras draws its seeds from Python's generator."""
        earlier = random.getstate()
        random.seed(seed)
        try:
            model = self._users(self._kind)
            return model, self._users(model, Graphs(*map(tf.constant, self._example)))
        finally:
            random.setstate(earlier)

    def _taped_call(self) -> tuple[tf.GradientTape, Any]:
        with tf.GradientTape() as tape:
            return tape, self._model(Graphs(*map(tf.constant, self._example)))

    def _users(self, function: Callable[..., Any], *arguments: object) -> Any:
        return call_users_code(self.name, function, *arguments, role="network")

    def _check(self, returned: Any) -> None:
        if not (isinstance(returned, Mapping) and {*_LOGITS} <= returned.keys() <= {*Outputs._fields}):
            found = list(returned) if isinstance(returned, Mapping) else type(returned).__name__
            raise InputError(
                f"{self.name}: call must return a dict of {', '.join(_LOGITS)}, and may add "
                f"{' and '.join(_VALUES)}; it returned {shown(found)}"
            )
        for name, output in returned.items():
            rows = len(getattr(self._example, like := getattr(_ROWS_OF, name)))
            if (
                not tf.is_tensor(output)
                or output.shape not in ([rows], [rows, 1])
                or output.dtype != tf.float32
            ):
                raise InputError(
                    f"{self.name}: {name} must be a float32 for each entry of graphs.{like}, which in a test "
                    f"had {rows}; it was of shape {np.shape(output)}"
                )
        if not self._model.trainable_weights or any(
            weight.dtype != "float32" for weight in self._model.weights
        ):
            raise InputError(f"{self.name}: a network needs weights to train, and all must be float32")
        known = {id(weight.value) for weight in self._model.weights}
        if any(id(variable) not in known for variable in self._taped_call()[0].watched_variables()):
            raise InputError(
                f"{self.name}: it uses a variable that is not among its weights, and would not be trained or "
                "saved. Make that with self.add_weight, and keep each layer in an attribute"
            )
