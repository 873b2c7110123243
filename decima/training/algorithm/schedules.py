"""What changes over a run. All of it follows the iteration, never the clock."""

from typing import NamedTuple

from decima.training.settings import Recipe


class Hyperparameters(NamedTuple):
    imitate: bool
    policy_lr: float
    critic_lr: float
    entropy_weight: float
    reset_prob: float
    explores_weights: bool = False


def hyperparameters_at(recipe: Recipe, iterations_done: int) -> Hyperparameters:
    rl_done = recipe.rl_iterations(iterations_done)
    if rl_done < 0:
        lr = recipe.warm_start_lr * min(1.0, 2 * -rl_done / recipe.warm_start_iterations)
        return Hyperparameters(True, lr, recipe.critic_lr, 0.0, recipe.reset_prob)
    progress = min(1.0, rl_done / recipe.lr_decay_iterations) if recipe.lr_decay_iterations else 0.0
    share = 1 - progress * (1 - recipe.lr_final_share)
    return Hyperparameters(
        imitate=False,
        policy_lr=share * recipe.lr,
        critic_lr=share * recipe.critic_lr,
        entropy_weight=_decayed(
            recipe.entropy_weight_init, recipe.entropy_weight_min, recipe.entropy_weight_decay, rl_done
        ),
        reset_prob=_decayed(recipe.reset_prob, recipe.reset_prob_min, recipe.reset_prob_decay, rl_done),
        explores_weights=recipe.weight_noise > 0,
    )


def _decayed(first: float, last: float, step: float, steps: int) -> float:
    return max(first - step * steps, min(first, last))
