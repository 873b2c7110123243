"""Trains a recipe over several seeds and settings, and compares the groups of runs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from decima.evaluation.closing import closing_episodes, strongest_tuned
from decima.evaluation.evaluating import Evaluation, evaluate
from decima.evaluation.lineup import labelled_schemes, load_schemes
from decima.evaluation.settings import EvaluateOptions
from decima.schedulers.settings import SchemeOptions
from decima.training.algorithm.budget import TimeBudget
from decima.training.algorithm.events import StopReason
from decima.training.runs.folder import CONFIG, PATH_SETTINGS, read_saved_settings, read_summary
from decima.training.runs.metrics import METRICS, read_metrics
from decima.training.runs.resolving import note_unused_in, resolve_quietly
from decima.training.runs.run import run_training
from decima.training.runs.seeds import has_finished, runs_by_seed, seed_folder
from decima.training.runs.spec import RunSpec
from decima.workers.settings import AgentOptions
from spark_env.heuristics.registry import BASELINE
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Traffic
from spark_env.simulator.catalogue import pack
from spark_env.support.errors import InputError, shown
from spark_env.support.raw_settings import RawSettings

RESULT_FOLDER = "results"
_LIMITS = ("num_ep", "time_budget", "early_stop")


def resolve_sweep(flags_by_group: Mapping[Path, RawSettings], seeds: Sequence[int]) -> list[RunSpec]:
    """Every run is checked before any begins. Seeds that a group already has belong to it too.

    The runs are in order of seed, so that a sweep which is cut short has some of each group.
    """
    specs: list[RunSpec] = []
    for group, flags in flags_by_group.items():
        if (group / CONFIG).exists() or (group.parent / CONFIG).exists():
            raise InputError(f"{group}: is in the folder of a single run; choose another --model_folder")
        # Reading the jobs once for each group is enough, as no seed changes them.
        template = resolve_quietly({**flags, "resume": False})
        if not specs:
            note_unused_in(flags, template)
        for seed in sorted({*seeds, *runs_by_seed(group)}):
            folder = seed_folder(group, seed)
            scenario = _seeded(template, seed).config.scenario
            options = replace(template.options, model_folder=str(folder), resume=(folder / CONFIG).exists())
            specs.append(
                template._replace(config=replace(template.config, scenario=scenario), options=options)
            )
            if options.resume:
                _check_same_settings(specs[-1], resolve_quietly({**flags, **vars(options), "seed": seed}))
    return sorted(specs, key=lambda spec: spec.config.scenario.traffic.seed)


def _seeded(spec: RunSpec, seed: int) -> RunSpec:
    scenario = spec.config.scenario
    scenario = replace(scenario, traffic=replace(scenario.traffic, seed=seed))
    return spec._replace(config=replace(spec.config, scenario=scenario))


def _check_same_settings(wanted: RunSpec, resumed: RunSpec) -> None:
    """Resuming keeps a setting whose flag is now left out, which would mix two recipes in one group."""
    folder = Path(str(wanted.options.model_folder))
    saved, done = read_saved_settings(folder), read_summary(folder).get("rl_iterations", 0)
    before = resumed.config.as_recorded() | {"saved_model": saved["options"].get("saved_model")}
    now = wanted.config.as_recorded() | {"saved_model": wanted.options.saved_model}
    # Files may move, so the jobs themselves are compared.
    jobs = pack(wanted.workload, wanted.config.scenario.cluster).fingerprint()
    causes = [
        f"was begun with {name} {shown(before[name])}, not {shown(value)}"
        for name, value in now.items()
        if value != before[name] and (name not in PATH_SETTINGS or value is None)
    ]
    if saved.get("workload", {}).get("fingerprint") != jobs:
        causes.append(f"was trained on other jobs than {wanted.workload.origin}")
    if wanted.options.num_ep is not None and wanted.options.num_ep < done:
        causes.append(f"has already run {done:,} RL iterations, which is more than num_ep")
    if causes:
        raise InputError(
            f"{folder}: {causes[0]}; give the same flags again, or choose another --model_folder"
        )


def train_unless_finished(spec: RunSpec) -> str | None:
    """How the run has ended, or None if it was interrupted. A time budget counts all of its sittings."""
    folder, options = Path(str(spec.options.model_folder)), spec.options
    summary, used_s = read_summary(folder), 0.0
    if options.resume:
        earlier = read_saved_settings(folder)["options"]
        has_same_limits = all(earlier.get(name) == getattr(options, name) for name in _LIMITS)
        if has_same_limits and has_finished(folder):
            return f"It had already stopped ({summary['stop_reason']})."
        if (folder / METRICS).is_file() and b"\n" in (folder / METRICS).read_bytes():
            used_s = read_metrics(folder)[-1]["wall_s"]
    left_s = max(0.0, (math.inf if options.time_budget is None else options.time_budget) - used_s)
    _, stopped = run_training(spec, budget=TimeBudget(None if left_s == math.inf else left_s), heading=False)
    if stopped.reason == StopReason.INTERRUPTED:
        return None
    best = stopped.state.final_validation
    cost = f", with a validation cost of {best.relative_cost:.3f} of {BASELINE}'s" if best else ""
    done = spec.config.recipe.rl_done(stopped.iteration)
    return f"Stopped ({stopped.reason}) after {done:,} RL iterations{cost}."


def compare_groups(
    spec: RunSpec, groups: Mapping[str, Path], seed: int | None
) -> tuple[Scenario, Evaluation]:
    """In the plan's setting, beside the reference heuristic and the strongest one, tuned."""
    scenario = Scenario.of(
        _seeded(spec, Traffic.seed if seed is None else seed).config.scenario, spec.workload
    )
    chosen = SchemeOptions(test_schemes=(BASELINE,), learn_obj=spec.config.recipe.learn_obj)
    tuned = strongest_tuned(scenario, chosen.objective)
    schemes = {**load_schemes(chosen), f"{tuned.name}, tuned": tuned, **labelled_schemes(groups, chosen)}
    options = EvaluateOptions(num_exp=closing_episodes(scenario), pictured_episodes=1)
    return scenario, evaluate(scenario, schemes, chosen, options, AgentOptions())


def differing_settings(specs: Sequence[RunSpec]) -> list[str]:
    """Those of the jobs, the cluster and the objective in which the runs differ."""
    first, *others = (spec.config.as_recorded() for spec in specs)
    names = [*specs[0].config.scenario.as_recorded(), "learn_obj"]
    return [name for name in names if name != "seed" and any(each[name] != first[name] for each in others)]
