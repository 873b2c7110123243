"""Gathers and sums over ragged groups in TensorFlow, with gradients that are sums over sorted groups too.

Those are up to ten times as fast as the scattered sums that TensorFlow would use for the gradient.
"""

from typing import NamedTuple

import tensorflow as tf


class Rows(NamedTuple):
    """The rows of `source` at `index`, not yet gathered."""

    source: tf.Tensor
    index: tf.Tensor
    order: tf.Tensor | None = None
    """The positions that would sort `index`, unless it is sorted."""


def gathered(rows: Rows) -> tf.Tensor:
    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def gather(source: tf.Tensor) -> tf.Tensor:
        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            if rows.order is not None:
                return _sums_by_source(rows, upstream, rows.order)
            sums = tf.math.segment_sum(upstream, rows.index)
            return tf.pad(sums, [[0, tf.shape(source)[0] - tf.shape(sums)[0]], [0, 0]])

        return tf.gather(source, rows.index), gradient

    return gather(rows.source)


def mean_of(members: Rows, group: tf.Tensor, sizes: tf.Tensor) -> tf.Tensor:
    """Each group's mean of its members, or 0 if it has none. `group` is sorted."""

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def sums(source: tf.Tensor) -> tf.Tensor:
        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            return _sums_by_source(members, upstream, tf.gather(group, members.order))

        return tf.sparse.segment_sum(source, members.index, group, num_segments=tf.size(sizes)), gradient

    return sums(members.source) / tf.cast(tf.maximum(sizes, 1), tf.float32)[:, None]


def mean_by(rows: tf.Tensor, group: tf.Tensor) -> tf.Tensor:
    """Each group's mean of its rows. `group` is sorted, and leaves none out."""
    return tf.math.segment_sum(rows, group) / tf.math.bincount(group, dtype=tf.float32)[:, None]


def _sums_by_source(rows: Rows, upstream: tf.Tensor, upstream_rows: tf.Tensor) -> tf.Tensor:
    sources = tf.gather(rows.index, rows.order)
    return tf.sparse.segment_sum(upstream, upstream_rows, sources, num_segments=tf.shape(rows.source)[0])
