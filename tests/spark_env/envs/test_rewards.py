"""An env's rewards and observations follow its objective."""

import gymnasium
import numpy as np
import pytest

import decima
from spark_env.workload.jobs import Job, Stage, Workload
from tests.spark_env.envs.playing import ATTRIBUTES, FLAT, GRAPH, SETTINGS, SMALL, make, play, two_drivers


class Tardiness(decima.SumOverJobs):
    def job_cost(self, outcome, job, age_ms):
        return np.maximum(0, age_ms - outcome.deadline_ms[job]) / self.time_unit_ms


class SquaredQueue(decima.Objective):
    """Its rate is the square of the number of jobs in the system."""

    def accrued_cost(self, outcome, times_ms):
        ends_ms = np.where(outcome.completion_ms < 0, outcome.end_ms, outcome.completion_ms)
        pairs = np.maximum.outer(*[outcome.arrival_ms] * 2), np.minimum.outer(ends_ms, ends_ms)
        return np.array([(np.minimum(pairs[1], time) - pairs[0]).clip(0).sum() for time in times_ms])


class Infinite(decima.SumOverJobs):
    def job_cost(self, outcome, job, age_ms):
        return outcome.deadline_ms[job]


class CountsJobs(decima.SumOverJobs):
    most = 0

    def job_cost(self, outcome, job, age_ms):
        if np.any(outcome.completion_ms < 0):
            CountsJobs.most = max(CountsJobs.most, len(job))
        return 1.0 * age_ms


def queue_lengths(arrival_ms, stay_ms):
    """The number of jobs in the system in each millisecond."""
    time_ms = np.arange((arrival_ms + stay_ms).max())[:, None]
    return ((arrival_ms <= time_ms) & (time_ms < arrival_ms + stay_ms)).sum(axis=1)


COSTS = {
    "mean": lambda arrival, stay, jobs: stay.sum(),
    "makespan": lambda arrival, stay, jobs: np.count_nonzero(queue_lengths(arrival, stay)),
    "weighted": lambda arrival, stay, jobs: stay @ jobs["weight"],
    "slowdown": lambda arrival, stay, jobs: (stay / jobs["time_alone_ms"]).sum(),
    "p95": lambda arrival, stay, jobs: np.percentile(stay, 95),
    "deadline": lambda arrival, stay, jobs: (stay > jobs["deadline_ms"]).sum(),
    f"{__name__}:Tardiness": lambda arrival, stay, jobs: (stay - jobs["deadline_ms"]).clip(0).sum(),
    f"{__name__}:SquaredQueue": lambda arrival, stay, jobs: (queue_lengths(arrival, stay) ** 2).sum(),
}


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("learn_obj", COSTS)
def test_rewards_add_up_to_minus_the_cost(learn_obj, setting, is_cut):
    limit_ms = (3000 if setting == "two drivers" else 22_000) if is_cut else None
    name = FLAT if is_cut else GRAPH
    env = make(name, setting, learn_obj=learn_obj, reward_scale=10, time_limit_ms=limit_ms, **ATTRIBUTES)
    observations, rewards, terminated, truncated, _ = zip(*play(env, env.reset(seed=1)[0]), strict=True)
    assert (terminated[-1], truncated[-1]) == (not is_cut, is_cut)
    assert all(observation in env.observation_space for observation in observations)

    arrival_ms, end_ms = env.unwrapped.arrival_ms, env.unwrapped.completion_ms
    if is_cut:
        assert len(arrival_ms) < env.unwrapped.scenario.most_jobs
        end_ms = np.where(end_ms < 0, limit_ms, np.minimum(end_ms, limit_ms))
    jobs = env.unwrapped.scenario.episode(0, seed=1).job_attributes[: len(arrival_ms)]
    assert -10 * sum(rewards) == pytest.approx(COSTS[learn_obj](arrival_ms, end_ms - arrival_ms, jobs))
    assert sum(rewards) < 0
    if setting != "two drivers":  # Those are played in turn, and the last step makes up for their overlap.
        assert max(rewards) <= 1e-9


def three_in_a_row(name=FLAT, **settings):
    """On one executor, with the newest first, the jobs end at 6, 5 and 3 s."""
    jobs = [
        Job("a", [Stage(1, 1000)], arrival_ms=0, weight=4, deadline_ms=2000),
        Job("b", [Stage(1, 2000)], arrival_ms=0, deadline_ms=5000),
        Job("c", [Stage(1, 3000)], arrival_ms=0, weight=2),
    ]
    cluster = {"exec_cap": 1, "moving_delay": 0, "warmup_delay": 0}
    env = gymnasium.make(name, workload=Workload(jobs), **cluster | settings)
    return env, env.reset(seed=0)[0]


@pytest.mark.parametrize(
    ("learn_obj", "costs"),
    [
        ("mean", [0.09, 0.04, 0.01]),
        ("makespan", [0.03, 0.02, 0.01]),
        ("Weighted", [0.21, 0.10, 0.04]),
        ("slowdown", [3 + 1.5 + 1, 2 + 1, 1]),
        ("deadline", [1, 0, 0]),
        ("p95", [0, 0, 0.059]),
        (f"{__name__}:Tardiness", [0.01, 0.02, 0.01]),
        (f"{__name__}:SquaredQueue", [27_000, 8000, 1000]),
    ],
)
def test_a_cost_falls_on_the_step_in_which_it_builds_up_and_by_default_only_times_are_scaled(
    learn_obj, costs
):
    assert [-step[1] for step in play(*three_in_a_row(learn_obj=learn_obj))] == pytest.approx(costs)


WEIGHT, TIME_ALONE = [[4, 1]], [[2, 4]]
DEADLINE = [[np.e - 1] * 2, [0, 2], [1, 0]]


@pytest.mark.parametrize("name", [GRAPH, FLAT])
@pytest.mark.parametrize(
    ("learn_obj", "columns"),
    [
        ("makespan", []),
        ("p95", []),
        ("weighted", WEIGHT),
        ("slowdown", TIME_ALONE),
        ("deadline", DEADLINE + TIME_ALONE),
        (f"{__name__}:Tardiness", WEIGHT + DEADLINE + TIME_ALONE),
    ],
)
def test_observations_gain_what_the_objective_needs_and_keep_the_rest(name, learn_obj, columns):
    def rows_after_one_step(**settings):
        [(observation, *_)] = play(*three_in_a_row(name, **settings), most_steps=1)
        return observation["graph"].nodes if name == GRAPH else observation["candidates"][:2]

    rows = rows_after_one_step(learn_obj=learn_obj)
    assert np.expm1(rows[:, 12:-1]).transpose() == pytest.approx(np.reshape(columns, (-1, 2)))
    assert np.delete(rows, np.s_[12:-1], axis=1).tolist() == rows_after_one_step().tolist()


def test_a_step_asks_only_about_the_jobs_in_the_system():
    workload = Workload([Job(f"job-{n}", [Stage(1, 100)], arrival_ms=10_000 * n) for n in range(50)])
    env = gymnasium.make(FLAT, workload=workload, learn_obj=f"{__name__}:CountsJobs")
    assert len(play(env, env.reset(seed=0)[0])) >= 50
    assert CountsJobs.most == 2


@pytest.mark.parametrize("setting", ["decima-sim", "two drivers"])
def test_an_env_agent_gets_the_schedule_of_simulate(setting):
    env = make(GRAPH, setting, learn_obj="deadline", **ATTRIBUTES)
    act, total = decima.env_agent("edf", env), 0
    env.reset(seed=2)
    while env.unwrapped.is_running:
        total += env.step(act())[1]
    settings = {"workload": two_drivers()} if setting == "two drivers" else SMALL
    schedule = decima.simulate("edf", seed=2, **settings, **ATTRIBUTES)
    assert env.unwrapped.completion_ms.tolist() == schedule.completion_ms.tolist()
    deadline_ms = env.unwrapped.scenario.episode(0, seed=2).job_attributes["deadline_ms"]
    assert -total == np.count_nonzero(schedule.completion_ms - schedule.arrival_ms > deadline_ms)


@pytest.mark.parametrize(
    ("learn_obj", "drawn", "stated"),
    [
        ("mean", "--job_weights, --deadline_factors", "weight and deadline_ms"),
        ("weighted", "--deadline_factors", "deadline_ms"),
        ("deadline", "--job_weights", "weight"),
        (f"{__name__}:Tardiness", None, None),
    ],
)
def test_weights_and_deadlines_that_the_objective_ignores_are_noted(capsys, learn_obj, drawn, stated):
    end = f" can have no effect (rewards and observations follow learn_obj {learn_obj})\n"
    make(FLAT, "decima-sim", learn_obj=learn_obj, **ATTRIBUTES)
    assert capsys.readouterr().err == (f"note: {drawn}{end}" if drawn else "")
    three_in_a_row(learn_obj=learn_obj)
    assert capsys.readouterr().err == (f"note: the jobs' {stated}{end}" if stated else "")


@pytest.mark.parametrize(
    ("learn_obj", "cause"),
    [
        ("weighted", "needs jobs that have a weight"),
        ("deadline", "needs jobs that have a deadline_ms"),
        ("median", "learn_obj must be one of"),
        ("json:loads", "an objective is a subclass"),
    ],
)
def test_an_objective_that_cannot_be_followed_is_refused(learn_obj, cause):
    with pytest.raises(decima.InputError, match=cause):
        make(FLAT, "decima-sim", learn_obj=learn_obj)


def test_a_malformed_weight_is_refused_only_if_it_would_be_read(tmp_path):
    (tmp_path / "arrivals.csv").write_text("arrival_ms,job,weight\n0,a,2\n5,a,heavy\n")
    settings = {"workload": Workload([Job("a", [Stage(1, 100)])]), "arrivals": str(tmp_path / "arrivals.csv")}
    gymnasium.make(FLAT, **settings)
    with pytest.raises(decima.InputError, match="heavy"):
        gymnasium.make(FLAT, learn_obj="weighted", **settings)


def test_a_cost_that_is_not_finite_is_no_reward():
    with pytest.raises(decima.InputError, match="Infinite: the cost is not a finite number"):
        play(*three_in_a_row(learn_obj=f"{__name__}:Infinite"))
