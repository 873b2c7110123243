"""The text that a run prints: its heading, and its notes on the schemes."""

from collections.abc import Mapping, Sequence

from decima.evaluation.replay import ReplayedLog
from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.schemes import HeuristicScheme, PolicyScheme, Scheme
from decima.support.text import seconds, visible
from spark_env.cluster.settings import NO_ESTIMATES
from spark_env.heuristics.heuristic import Evolution
from spark_env.heuristics.registry import HEURISTICS
from spark_env.scenario.arrivals import offered_load
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import CLOCK, SCRIPT
from spark_env.simulator.arrivals import Arrivals

UNTUNED = "default numbers; evaluate --tune_srpt fits them to this setting"
_NAMES_SHOWN = 10


def heading(scenario: Scenario, episodes: Sequence[Arrivals]) -> str:
    workload, cluster = scenario.workload, scenario.cluster
    load = offered_load(workload, episodes, cluster.exec_cap)
    sizes = sorted({len(each.time_ms) for each in episodes})
    jobs = f"{sizes[0]:,}" if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,}"
    lines = [
        f"Workload: {workload.origin} ({len(workload.jobs):,} distinct jobs, mean work "
        f"{seconds(workload.mean_work_ms / 1000)} executor-seconds)",
        f"Cluster: {_size(scenario)}   Jobs an episode: {jobs}   "
        f"Offered load: {'none (a batch)' if load is None else f'{load:.0%}'}",
    ]
    if cluster.classes:
        classes = (
            f"{each.executors:,} x (cpu {each.cpu:g}, memory {each.memory:g})" for each in cluster.classes
        )
        lines.append(f"Classes: {', '.join(classes)}")
    if cluster.duration_noise == NO_ESTIMATES:
        lines.append("Schedulers have no estimates of task times.")
    elif cluster.duration_noise:
        lines.append(
            f"Schedulers' estimates of task times have log-normal noise of {cluster.duration_noise:g}."
        )
    waits_for_itself = scenario.recording is not None and all(scenario.recording.scripts.values())
    if load is not None and load >= 1 and not waits_for_itself:
        lines.append(
            "warning: work arrives faster than the cluster can do it, so it cannot keep up and "
            "completion times grow with the length of the stream"
        )
    return "\n".join(lines)


def _size(scenario: Scenario) -> str:
    cluster = scenario.cluster
    if not cluster.has_spark_rules:
        return f"{cluster.exec_cap:,} executors"
    if scenario.spec.on_recorded_executors:
        return f"the recorded executors (at most {cluster.exec_cap:,} slots), Spark's rules"
    if cluster.dynamic_allocation:
        (most, slots), startup_s = cluster.dynamic_executors, seconds(cluster.executor_startup / 1000)
        return (
            f"dynamic allocation of up to {most:,} x {slots:,} slots, started in {startup_s} s, Spark's rules"
        )
    return f"{cluster.exec_cap:,} slots, Spark's rules"


def replay_lines(scenario: Scenario) -> str:
    """How the recorded arrivals are replayed and, for a Spark log, how well that can go."""
    if scenario.recording is None or not scenario.workload.applications:
        return (
            "Replaying the recorded arrivals, with new task durations in each episode. --load draws new ones."
        )
    lines = [
        "Replaying the recorded arrivals and tasks. --load draws new arrivals.",
        script_decisions(scenario.recording.scripts),
    ]
    if len(scenario.workload.applications) > 1 and not scenario.spec.on_recorded_executors:
        lines.append("The applications had executors of their own. Here they share one cluster.")
    return "\n".join(lines)


def script_decisions(scripts: Mapping[str, bool]) -> str:
    ways = {
        True: "as a script, each query after the one before",
        False: "by the clock, each query at its recorded time",
    }
    lines = []
    for is_script, way in ways.items():
        if names := [visible(name) for name in scripts if scripts[name] == is_script]:
            more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
            other = CLOCK if is_script else SCRIPT
            lines.append(f"Replayed {way}: {', '.join(names[:_NAMES_SHOWN])}{more} (or --submission {other})")
    return "\n".join(lines)


def replay_error_lines(replayed: ReplayedLog) -> str:
    recorded_s, replayed_s = (
        seconds(each.mean() / 1000) for each in (replayed.recorded_ms, replayed.replayed_ms)
    )
    line = (
        f"Replay error under the recorded mode: {replayed.error:.1%} "
        f"(mean query time {recorded_s} s recorded, {replayed_s} s replayed)"
    )
    return (
        line
        + "\nwarning: this log replays badly, so do not trust what is predicted from it" * replayed.is_poor
    )


def scheme_notes(schemes: Mapping[str, Scheme]) -> str:
    """Which parameters and which checkpoint the names stand for."""
    return "".join(f"{name}: {note}\n" for name, scheme in schemes.items() if (note := _note(scheme)))


def _note(scheme: Scheme) -> str:
    if isinstance(scheme, PolicyScheme):
        return f"the pretrained checkpoint {scheme.name}" if scheme.is_pretrained else scheme.name
    if isinstance(scheme, PythonScheme) and scheme.values:
        return ", ".join(f"{name} {value:g}" for name, value in scheme.parameters._asdict().items())
    if not (isinstance(scheme, HeuristicScheme) and scheme.heuristic.is_tunable):
        return ""
    parameters = scheme.heuristic.parameters
    if isinstance(scheme.heuristic.tuning, Evolution) and parameters == HEURISTICS[scheme.name].parameters:
        return UNTUNED
    return f"{parameters._fields[0] if len(parameters) == 1 else 'numbers'} {' '.join(map(str, parameters))}"
