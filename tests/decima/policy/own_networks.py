"""Networks for the tests, most of them wrong in some way."""

import keras
import tensorflow as tf


class Linear(keras.Model):
    """It has no critic."""

    def __init__(self):
        super().__init__()
        self.stage, self.count, self.decline = (keras.layers.Dense(1) for _ in range(3))

    def call(self, graphs):
        return {
            "stage": self.stage(graphs.candidate_features),
            "count": self.count(graphs.count_features),
            "decline": self.decline(graphs.cluster_features),
        }


def changed(change):
    class Changed(Linear):
        def call(self, graphs):
            return change(super().call(graphs))

    return Changed


Endless = changed(lambda given: {name: logit * 1e30 * 1e30 for name, logit in given.items()})
Declines = changed(lambda given: given | {"decline": given["decline"] + 1e30})
NotANumber = changed(lambda given: given | {"count": given["count"] * float("nan")})
Leaks = changed(lambda given: given | {"stage": given["stage"] * tf.reduce_sum(tf.abs(given["decline"]))})
Swapped = changed(lambda given: given | {"stage": given["count"]})
Misspelt = changed(lambda given: given | {"values": given["decline"]})
Raises = changed(lambda given: given["mine"])
NoModel = dict


class Rooted(Linear):
    def call(self, graphs):
        given = super().call(graphs)
        return given | {"decline": tf.sqrt(0 * given["decline"])}


class Untracked(Linear):
    def __init__(self):
        super().__init__()
        self.scale = tf.Variable(1.0)

    def call(self, graphs):
        return {name: self.scale * logit for name, logit in super().call(graphs).items()}


class Reordered(Linear):
    def __init__(self):
        keras.Model.__init__(self)
        self.decline, self.count, self.stage = (keras.layers.Dense(1) for _ in range(3))
