"""Keeps TensorFlow to one thread, so that its sums do not depend on the number of cores."""

import contextlib

import tensorflow as tf


def use_one_thread() -> None:
    with contextlib.suppress(RuntimeError):  # It is too late for this in a program that has run TensorFlow.
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
