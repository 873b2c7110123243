"""The gradient from exploring in the weights, in place of the choices (docs/research/algorithm.md).

One choice in thousands hardly shows in a return. Noise in the weights changes all like choices together.
"""

import numpy as np

from decima.policy.networks import critic_weights, run_episodes
from decima.policy.weights import Policy, is_graph_weight
from decima.training.algorithm.piece import Piece, UnitResult
from decima.training.algorithm.returns import Vector
from decima.training.algorithm.rollouts import opening_entropy
from decima.training.settings import Recipe
from spark_env.support.randomness import generator

_SMALLEST_SCALE = 0.02


def explore_weights(piece: Piece, policy: Policy, recipe: Recipe) -> UnitResult:
    """Play the episode with each draw of noise added and then subtracted (Sehnke et al., 2010).

    g = sum(cost_differences[i] * noise[i]), where each noise[i] is standard normal
    """
    episode, is_fixed = piece.episode, critic_weights(policy.architecture)
    if not recipe.graph_embedding:
        is_fixed = is_fixed | is_graph_weight(policy.architecture)
    noise = generator(*episode.key, "noise").standard_normal((recipe.rollouts, len(is_fixed)), np.float32)
    noise[:, is_fixed] = 0
    outcomes = [
        run_episodes([episode], policy._replace(weights=policy.weights + np.float32(step) * draw))[0]
        for draw in noise
        for step in (recipe.weight_noise, -recipe.weight_noise)
    ]
    costs = np.array([piece.objective.accrued_by_end(outcome) for outcome in outcomes])
    differences = cost_differences(costs[::2], costs[1::2]).astype(np.float32)
    decisions = sum(outcome.decisions for outcome in outcomes)
    statistics = piece.statistics(outcomes, decisions, decisions * opening_entropy(episode, policy))
    return UnitResult(np.sum(differences[:, None] * noise, axis=0), statistics)


def cost_differences(with_added: Vector, with_subtracted: Vector) -> Vector:
    """How much more each draw cost when added, scaled so that no one episode can drown the others.

        d = (with_added - with_subtracted) / their mean size
        cost_differences = d / (sqrt(mean(d^2)) + 0.02)

    All arrays have shape [draws].
    """
    sizes = (np.abs(with_added) + np.abs(with_subtracted)) / 2
    shares = (with_added - with_subtracted) / np.where(sizes > 0, sizes, 1)
    return shares / (np.sqrt(np.mean(shares**2)) + _SMALLEST_SCALE)
