"""The evaluate command."""

import dataclasses
from pathlib import Path
from typing import Any

from decima.evaluation.evaluation import claim_result_folder, evaluate
from decima.evaluation.report import capacity_table, heading, scheme_notes
from decima.evaluation.results import RESULTS, size_folder, write_capacity
from decima.evaluation.schemes import fitted, load_schemes
from decima.evaluation.statistics import Figures
from decima.notices import notice
from decima.options import EvaluateOptions, Schemes
from spark_env.cluster import Cluster
from spark_env.config import Replay
from spark_env.scenario import DRAWING_SETTINGS, Scenario
from spark_env.settings import section_from


def run(flags: dict[str, Any]) -> int:
    sizes = flags.pop("exec_cap", ())
    clusters = list(dict.fromkeys(section_from(Cluster, flags | {"exec_cap": size}) for size in sizes))
    folder = Path(section_from(EvaluateOptions, flags).result_folder)
    load_schemes(section_from(Schemes, flags))  # A bad name or checkpoint should not wait for the rest.
    # Every size meets the same arrivals, so a load refers to the first.
    scenario = Scenario(flags | ({"exec_cap": sizes[0]} if sizes else {}))
    if scenario.replays_recording:
        print(
            "Replaying the recorded arrivals, with new task durations in each episode. --load draws new ones."
        )
    if "arrivals" in flags and (ignored := [name for name in DRAWING_SETTINGS if name in flags]):
        notice(f"--arrivals gives the arrivals, so --{', --'.join(ignored)} can have no effect")
    if len(clusters) <= 1:
        _evaluate(flags, scenario, scenario.cluster, folder)
        return 0

    capacity = {
        size: _evaluate(
            flags, scenario, dataclasses.replace(scenario.cluster, exec_cap=size), size_folder(folder, size)
        )
        for size in sorted(each.exec_cap for each in clusters)
    }
    print(capacity_table(capacity))
    from decima.plots.result_pictures import draw_capacity

    write_capacity(folder, capacity, scenario.cluster.exec_cap)
    print(f"\nWrote to {folder}: {RESULTS}, {draw_capacity(folder).name}")
    return 0


def _evaluate(
    flags: dict[str, Any], scenario: Scenario, cluster: Cluster, folder: Path
) -> dict[str, Figures]:
    options, replay = section_from(EvaluateOptions, flags), section_from(Replay, flags)
    workload, traffic, arrivals = scenario.workload, scenario.traffic, scenario.arrivals(options.num_exp)
    replacing = claim_result_folder(folder, replay.arrivals)
    print(heading(workload, cluster, list(arrivals.values())))
    chosen = fitted(section_from(Schemes, flags), workload, cluster, traffic)
    print(scheme_notes(chosen))
    evaluation = evaluate(scenario, cluster, chosen, load_schemes(chosen), flags)
    print(f"{evaluation}\n")
    written = ", ".join(each.name for each in evaluation.save(folder))
    print(f"Wrote to {folder}{', replacing the earlier results' * replacing}: {written}\n")
    return evaluation.figures
