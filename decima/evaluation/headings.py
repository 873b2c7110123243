"""The text that a run prints: its heading, and its notes on the schemes."""

from collections.abc import Mapping, Sequence

from decima.evaluation.replay import ReplayedLog
from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.schemes import HeuristicScheme, LookaheadScheme, PolicyScheme, Scheme
from decima.schedulers.shorthands import parameter_flags
from decima.support.text import seconds, visible
from spark_env.cluster.settings import NO_ESTIMATES
from spark_env.heuristics.srpt import UNCAPPED
from spark_env.scenario.arrivals import offered_load
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import CLOCK, SCRIPT
from spark_env.simulator.arrivals import Arrivals

_NAMES_SHOWN = 10


def heading(scenario: Scenario, episodes: Sequence[Arrivals]) -> str:
    """The jobs, the cluster and the load, with a warning if the cluster cannot keep up."""
    workload, cluster = scenario.workload, scenario.cluster
    load = offered_load(workload, episodes, cluster.exec_cap)
    sizes = sorted({len(arrivals.time_ms) for arrivals in episodes})
    jobs = f"{sizes[0]:,}" if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,}"
    lines = [
        f"Workload: {workload.origin} ({len(workload.jobs):,} distinct jobs, mean work "
        f"{seconds(workload.mean_work_ms / 1000)} executor-seconds)",
        f"Cluster: {_size(scenario)}   Jobs an episode: {jobs}   "
        f"Offered load: {'none (a batch)' if load is None else f'{load:.0%}'}",
    ]
    if cluster.classes:
        classes = (f"{count:,} x (cpu {cpu:g}, memory {memory:g})" for count, cpu, memory in cluster.classes)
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
    """How the recorded arrivals are replayed."""
    if scenario.recording is None or not scenario.workload.applications:
        return "Replaying the recorded arrivals. --load draws new ones."
    lines = [
        "Replaying the recorded arrivals and tasks. --load draws new arrivals.",
        script_decisions(scenario.recording.scripts),
    ]
    if len(scenario.workload.applications) > 1 and not scenario.spec.on_recorded_executors:
        lines.append("The applications had executors of their own. Here they share one cluster.")
    return "\n".join(lines)


def script_decisions(scripts: Mapping[str, bool]) -> str:
    """Which applications are replayed as scripts, and which by the clock."""
    ways = {
        True: "as a script, each query after the one before",
        False: "by the clock, each query at its recorded time",
    }
    lines = []
    for is_script, way in ways.items():
        if names := [visible(name) for name in scripts if scripts[name] == is_script]:
            more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
            other = CLOCK if is_script else SCRIPT
            lines.append(f"Replayed {way}: {', '.join(names[:_NAMES_SHOWN])}{more} (or --submission {other})")
    return "\n".join(lines)


def replay_error_lines(replayed: ReplayedLog) -> str:
    recorded_s, replayed_s = (
        seconds(times_ms.mean() / 1000) for times_ms in (replayed.recorded_ms, replayed.replayed_ms)
    )
    line = (
        f"Replay error under the recorded mode: {replayed.error:.1%} "
        f"(mean query time {recorded_s} s recorded, {replayed_s} s replayed)"
    )
    if replayed.is_poor:
        return f"{line}\nwarning: this log replays badly, so do not trust what is predicted from it"
    return line


def scheme_notes(schemes: Mapping[str, Scheme]) -> str:
    """Which heuristic, parameters or checkpoint each label stands for."""
    return "".join(
        f"{label}: {note}\n" for label, scheme in schemes.items() if (note := _note(label, scheme))
    )


def how_to_run(scheme: HeuristicScheme) -> str:
    """A heuristic's name, and the flags that give it these parameters."""
    return " ".join([scheme.name, *parameter_flags([scheme] if scheme.heuristic.is_tunable else [])])


def _note(label: str, scheme: Scheme) -> str:
    match scheme:
        case LookaheadScheme():
            return f"budget {scheme.parameters.budget:g}, with {_checkpoint_of(scheme)}"
        case PolicyScheme():
            return _checkpoint_of(scheme)
        case PythonScheme() if scheme.values:
            return ", ".join(f"{name} {value:g}" for name, value in scheme.parameters._asdict().items())
        case HeuristicScheme() if label != scheme.name:
            return how_to_run(scheme)
        case HeuristicScheme() if scheme.is_left_to_tune:
            return "default numbers, with no caps" if scheme.parameters == UNCAPPED else "default numbers"
        case HeuristicScheme(parameters=values) if scheme.chosen:
            return f"{values._fields[0] if len(values) == 1 else 'numbers'} {' '.join(map(str, values))}"
    return ""


def _checkpoint_of(scheme: PolicyScheme) -> str:
    return f"the pretrained checkpoint {scheme.name}" if scheme.is_pretrained else scheme.name
