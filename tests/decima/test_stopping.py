"""Whatever ends a comparison early is heard: a user's exception, Ctrl-C, or a size past the limit."""

import _thread
import io
import signal
import sys
import threading
import traceback

import gymnasium
import pytest

import decima
from decima.cli import main
from decima.policy import tape
from decima.policy.settings import Architecture
from decima.policy.tape import Slots
from spark_env.jit.heartbeat import listening
from spark_env.support import progress
from tests.helpers import chain

WORKLOAD = decima.Workload([decima.Job("a", chain(4, 2))])
SMALL = {"exec_cap": 4, "num_init_dags": 1, "num_stream_dags": 0}
FAULTY = """
import sys
class Faulty:
    made = 0
    def __init__(self):
        Faulty.made += 1
    def schedule(self, snapshot):
        if Faulty.made == 3 and snapshot.now_ms > 0:
            {fault}
        return snapshot.candidates[0], snapshot.offer
"""


@pytest.mark.parametrize(
    "fault", ["next(iter([]))", "sys.exit(0)", "open('absent')", "raise BrokenPipeError", "raise MemoryError"]
)
def test_the_command_stops_with_the_users_traceback_and_says_where(tmp_path, monkeypatch, capsys, fault):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "faulty", raising=False)
    (tmp_path / "faulty.py").write_text(FAULTY.format(fault=fault))
    flags = "--test_schemes fair faulty:Faulty --tpch_num 1 --num_init_dags 1 --num_stream_dags 0"
    assert main(["evaluate", *flags.split()]) == 1
    output, errors = capsys.readouterr()
    first_line, heading, frame, source, *_ = errors.splitlines()
    assert (
        first_line.startswith("error: faulty:Faulty, episode 2: at ")
        and " ms, the scheduler raised" in first_line
    )
    assert (heading, source.strip()) == ("Traceback (most recent call last):", fault) and "faulty.py" in frame
    assert "median" not in output and not (tmp_path / "results" / "results.json").exists()


class Raising:
    def __init__(self, error):
        self.error = error

    def schedule(self, snapshot):
        raise self.error


def by_env_agent(scheduler, workload, **settings):
    env = gymnasium.make("SparkScheduling-v0", workload=workload, **settings)
    env.reset(seed=0)
    return decima.env_agent(scheduler, env)()


@pytest.mark.parametrize(
    "run", [decima.simulate, lambda scheduler, *a, **k: decima.compare([scheduler], *a, **k), by_env_agent]
)
@pytest.mark.parametrize(("raised", "caught"), [(KeyError, KeyError), (StopIteration, decima.RunError)])
def test_python_callers_get_their_own_exception_unless_a_loop_would_swallow_it(run, raised, caught):
    with pytest.raises(caught) as error:
        list(map(lambda scheduler: run(scheduler, WORKLOAD, **SMALL), [Raising(raised())]))  # noqa: C417
    text = "".join(traceback.format_exception(error.value))
    assert "at 0 ms, the scheduler raised" in text and "raise self.error" in text


def test_a_class_that_cannot_be_made_stops_the_run_too():
    class Unmakeable(Raising):
        def __init__(self):
            next(iter([]))

    with pytest.raises(decima.RunError, match="Unmakeable, episode 0: at 0 ms, as it was being made"):
        decima.compare([Unmakeable], WORKLOAD, **SMALL)


@pytest.mark.parametrize("scheme", ["srpt", "learn"])
def test_ctrl_c_ends_the_episodes_that_are_running(scheme, request):
    # A shell starts background jobs with Ctrl-C ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    decima.simulate(scheme, WORKLOAD, **SMALL)
    long_job, workers, finished_jobs = decima.Workload([decima.Job("a", chain(*[10**8] * 2))]), set(), []

    def interrupt_soon(finished):
        if threading.current_thread() is not threading.main_thread():
            workers.add(threading.current_thread())
            finished_jobs.append(finished)
            if len(finished_jobs) == 8:
                _thread.interrupt_main()

    with listening(interrupt_soon), pytest.raises(KeyboardInterrupt):
        decima.compare([scheme], long_job, num_exp=2, **SMALL)
    for worker in workers:
        worker.join()
    assert workers and sum(finished_jobs) == 0


def test_a_terminal_sees_progress_within_one_episode_and_while_tuning(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "_DELAY_S", 0)
    finished_jobs = []
    with listening(finished_jobs.append):
        decima.simulate("weighted_fair", WORKLOAD, exec_cap=4, num_stream_dags=49_990, tuning_jobs=1)
    assert "tuning weighted_fair" in terminal.getvalue() and "0/50000" in terminal.getvalue()
    assert sum(1000 < count < 50_000 for count in finished_jobs) > 1


def test_the_tape_takes_the_stated_memory():
    sizes = [
        tape.tape_bytes(Architecture(), tape.grown(Slots(0, 0, 0, 0), Slots(*counts)))
        for counts in ([0] * 4, [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0])
    ]
    assert [size - sizes[0] for size in sizes[1:]] == [768, 24, 1068]
    made = tape.new_tape(Architecture(), slots := Slots(900, 70, 31, 64), decisions=0)
    assert tape.tape_bytes(Architecture(), slots) == sum(array.nbytes for part in made for array in part)


@pytest.mark.parametrize(
    "call", [lambda *a, **k: decima.compare([Raising(KeyError), "learn"], *a, **k), decima.train]
)
def test_a_batch_too_large_for_the_policy_is_refused_before_any_work(tmp_path, monkeypatch, call):
    monkeypatch.chdir(tmp_path)
    workload = decima.Workload([decima.Job("a", chain(*[1] * 100))])
    with pytest.raises(decima.InputError, match=r"50,000 jobs, 5,000,000 stages.*the limit is 1 GB"):
        call(workload, num_init_dags=50_000, num_stream_dags=0)
    assert not list(tmp_path.iterdir())


def test_a_backlog_too_large_for_the_policy_is_refused_when_it_builds_up(monkeypatch):
    monkeypatch.setattr(tape, "MAX_TAPE_BYTES", 5 * 2**20)
    workload = decima.Workload([decima.Job("a", chain(*[1] * 2000))])
    with pytest.raises(decima.InputError, match="learn, episode 0: the policy would need"):
        decima.simulate(
            "learn", workload, exec_cap=1, num_init_dags=1, num_stream_dags=20, stream_interval=5000
        )
