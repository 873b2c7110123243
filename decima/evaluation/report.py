"""The text that a run prints: its heading, its table and its warnings."""

from collections.abc import Mapping, Sequence

from decima.evaluation.schemes import LEARNED, checkpoint_of
from decima.evaluation.statistics import Figures, baseline_among
from decima.files import shipped_folder
from decima.options import Schemes
from decima.text import aligned, seconds
from spark_env.arrivals import Arrivals, offered_load
from spark_env.cluster import NO_ESTIMATES, Cluster
from spark_env.heuristics import HEURISTICS
from spark_env.workload import Workload

UNTUNED_SRPT = "numbers for TPC-H on 50 executors; evaluate --tune_srpt fits them to this setting"


def heading(workload: Workload, cluster: Cluster, episodes: Sequence[Arrivals]) -> str:
    load = offered_load(workload, episodes, cluster.exec_cap)
    sizes = sorted({len(each.time_ms) for each in episodes})
    jobs = f"{sizes[0]:,}" if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,}"
    lines = [
        f"Workload: {workload.origin} ({len(workload.jobs):,} distinct jobs, mean work "
        f"{seconds(workload.mean_work_ms / 1000)} executor-seconds)",
        f"Cluster: {cluster.exec_cap:,} executors   Jobs an episode: {jobs}   "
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
    if load is not None and load >= 1:
        lines.append(
            "warning: work arrives faster than the cluster can do it, so it cannot keep up and "
            "completion times grow with the length of the stream"
        )
    return "\n".join(lines)


def scheme_notes(schemes: Schemes) -> str:
    notes = {
        "weighted_fair": f"alpha {schemes.fair_alpha}",
        "graphene": f"numbers {' '.join(map(str, schemes.graphene_numbers))}",
        "srpt": _srpt_note(schemes.srpt_numbers),
        "just_in_time": _srpt_note(schemes.just_in_time_numbers or schemes.srpt_numbers),
    }
    if LEARNED in schemes.test_schemes:
        checkpoint = checkpoint_of(schemes)
        is_shipped = checkpoint.parent == shipped_folder("pretrained")
        notes[LEARNED] = f"the pretrained checkpoint {checkpoint.stem}" if is_shipped else str(checkpoint)
    return "".join(f"{name}: {notes[name]}\n" for name in schemes.test_schemes if notes.get(name))


def _srpt_note(numbers: Sequence[float]) -> str:
    return f"numbers {' '.join(map(str, numbers))}" if numbers else UNTUNED_SRPT


def comparison_table(figures: Mapping[str, Figures], episodes: int) -> str:
    baseline = baseline_among(list(figures))
    use = ["utilisation", *["fragmentation"] * (figures[baseline].memory_fragmentation is not None)]
    rows = [["scheme", "mean", "median", "p99", "makespan", *use, f"mean against {baseline}"]]
    for name, own in figures.items():
        times = map(seconds, (own.mean_jct_s, own.median_jct_s, own.p99_jct_s, own.makespan_s))
        difference = "" if name == baseline else _difference(own, figures[baseline])
        shares = [f"{each:.0%}" for each in (own.utilisation, own.memory_fragmentation) if each is not None]
        rows.append([name, *times, *shares, difference])
    intervals = "± is the paired 95% interval" if episodes > 1 else "an interval needs at least two"
    lines = [
        f"Job completion time in seconds, over {episodes:,} episode{'s' * (episodes > 1)}; {intervals}.",
        aligned(rows),
    ]
    best = min(figures, key=lambda name: figures[name].mean_jct_s)
    if LEARNED in figures and figures[best].mean_jct_s < figures[LEARNED].mean_jct_s:
        lead = 1 - figures[best].mean_jct_s / figures[LEARNED].mean_jct_s
        kind = "A heuristic" if best in HEURISTICS else "Another scheduler"
        lines.append(f"{kind} is best here: {best}'s mean is {lead:.1%} below {LEARNED}'s.")
    if behind := [name for name, own in figures.items() if not own.keeps_up]:
        lines.append(
            f"warning: the cluster does not keep up under {', '.join(behind)}: the backlog keeps growing"
        )
    return "\n".join(lines)


def capacity_table(capacity: Mapping[int, Mapping[str, Figures]]) -> str:
    def cell(own: Figures) -> str:
        return f"{seconds(own.mean_jct_s)} ({seconds(own.p99_jct_s)}){'' if own.keeps_up else '*'}"

    rows = [["executors", *next(iter(capacity.values())), "lowest mean"]]
    for size, figures in capacity.items():
        lowest = min(own.mean_jct_s for own in figures.values())
        best = [name for name, own in figures.items() if own.mean_jct_s == lowest]
        rows.append(
            [f"{size:,}", *map(cell, figures.values()), best[0] if len(best) == 1 else f"{len(best)} tie"]
        )
    swamped = any(not own.keeps_up for figures in capacity.values() for own in figures.values())
    key = "; * the backlog keeps growing" if swamped else ""
    return f"Capacity: mean (p99) completion time in seconds{key}\n{aligned(rows)}"


def _difference(own: Figures, baseline: Figures) -> str:
    interval = "" if own.difference_interval_s is None else f" ± {seconds(own.difference_interval_s)}"
    share = f" ({own.difference_s / baseline.mean_jct_s:+.1%})" if baseline.mean_jct_s else ""
    return seconds(own.difference_s, "+") + interval + share
