"""Trains a recipe over several seeds and settings, and compares the groups of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from decima.evaluation.closing import closing_episodes
from decima.evaluation.evaluating import Evaluation, evaluate
from decima.evaluation.headings import heading, scheme_notes
from decima.evaluation.lineup import labelled_schemes
from decima.evaluation.settings import EvaluateOptions
from decima.policy.settings import BUILT_IN
from decima.schedulers.fitting import fitted
from decima.schedulers.schemes import weights_fingerprint
from decima.schedulers.settings import TUNED_HEURISTIC, SchemeOptions
from decima.training.algorithm.budget import TimeBudget
from decima.training.algorithm.events import StopReason
from decima.training.runs.folder import BEST, CONFIG, PATH_SETTINGS, read_saved_settings, read_summary
from decima.training.runs.kept_weights import kept_weights
from decima.training.runs.metrics import METRICS, read_metrics
from decima.training.runs.resolving import RunSpec, note_unused_in, resolve_quietly
from decima.training.runs.run import run_training
from decima.training.runs.seeds import LIMITS, has_finished, seed_folder, seed_folders
from decima.workers.settings import AgentOptions
from spark_env.heuristics.registry import BASELINE
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Traffic
from spark_env.support.errors import InputError, shown
from spark_env.support.raw_settings import RawSettings

RESULT_FOLDER = "results"


def resolve_sweep(flags_by_group: Mapping[Path, RawSettings], seeds: Sequence[int]) -> list[RunSpec]:
    """Resolve and check every run before any begins. Seeds that a group already has belong to it too.

    The runs are in order of seed, so that a sweep which is cut short has some of each group.
    """
    specs: list[RunSpec] = []
    for group, flags in flags_by_group.items():
        if (group / CONFIG).exists() or (group.parent / CONFIG).exists():
            raise InputError(f"{group}: is in the folder of a single run; choose another --model_folder")
        # Reading the jobs once for each group is enough, as no seed changes them.
        template = resolve_quietly({**flags, "resume": False})
        scenario = Scenario.of(template.config.scenario, template.workload)
        if not specs:  # The closing table is for the first group's jobs.
            scenario.check_figures()
            note_unused_in(flags, template)
        for seed in sorted({*seeds, *seed_folders(group)}):
            folder = seed_folder(group, seed)
            config = replace(template.config, scenario=scenario.spec.with_traffic(seed=seed))
            options = replace(template.options, model_folder=str(folder), resume=(folder / CONFIG).exists())
            specs.append(template._replace(config=config, options=options))
            if options.resume:
                resumed = resolve_quietly({**flags, **vars(options), "seed": seed})
                _check_can_resume(specs[-1], resumed, scenario.catalogue.fingerprint())
    return sorted(specs, key=lambda spec: spec.config.scenario.traffic.seed)


def _check_can_resume(wanted: RunSpec, resumed: RunSpec, jobs_fingerprint: str) -> None:
    """Refuse a run that resuming cannot make into the one wanted, as it would mix two recipes in a group."""
    folder = Path(str(wanted.options.model_folder))
    saved, done = read_saved_settings(folder), read_summary(folder).get("rl_iterations", 0)
    before = resumed.config.as_recorded() | {"saved_model": saved["options"].get("saved_model")}
    now = wanted.config.as_recorded() | {"saved_model": wanted.options.saved_model}
    causes = [
        f"was begun with {name} {shown(before[name])}, not {shown(value)}"
        for name, value in now.items()
        if value != before[name] and (name not in PATH_SETTINGS or value is None)
    ]
    # Files may move or change, so their contents are compared.
    if saved.get("workload", {}).get("fingerprint") != jobs_fingerprint:
        causes.append(f"was trained on other jobs than {wanted.workload.origin}")
    start = saved.get("start_fingerprint")
    if start and wanted.pretrained and start != weights_fingerprint(wanted.pretrained):
        causes.append(f"was begun from other weights than {wanted.options.saved_model} now holds")
    budget_s = wanted.options.time_budget
    is_new_budget = budget_s != saved["options"].get("time_budget")
    if budget_s is not None and is_new_budget and budget_s < (used_s := _used_s(folder)):
        causes.append(f"has already run for {used_s:,.0f} s, which is more than time_budget")
    if wanted.options.num_ep is not None and wanted.options.num_ep < done:
        causes.append(f"has already run {done:,} RL iterations, which is more than num_ep")
    if causes:
        raise InputError(
            f"{folder}: {causes[0]}; give the same flags again, or choose another --model_folder"
        )


def _used_s(folder: Path) -> float:
    """The time that a run has taken, over all of its sittings."""
    has_iterations = (folder / METRICS).is_file() and b"\n" in (folder / METRICS).read_bytes()
    return read_metrics(folder)[-1]["wall_s"] if has_iterations else 0.0


def train_unless_finished(spec: RunSpec) -> str | None:
    """Carry a run to its end, and say how it ended. None if it was interrupted."""
    folder, options = Path(str(spec.options.model_folder)), spec.options
    if options.resume and has_finished(folder):
        earlier = read_saved_settings(folder)["options"]
        if all(earlier.get(name) == getattr(options, name) for name in LIMITS):
            return f"It had already stopped ({read_summary(folder)['stop_reason']})."
    left_s = None if options.time_budget is None else max(0.0, options.time_budget - _used_s(folder))
    _, stopped = run_training(spec, budget=TimeBudget(left_s), heading=False)
    if stopped.reason == StopReason.INTERRUPTED:
        return None
    line = f"Stopped ({stopped.reason}) after {spec.config.recipe.rl_done(stopped.iteration):,} RL iterations"
    if caveat := kept_weights(folder / BEST).caveat:
        return f"{line}. Its {BEST} holds {caveat}."
    if best := stopped.state.final_validation:
        return f"{line}, with a validation cost of {best.relative_cost:.3f} of {BASELINE}'s."
    return f"{line}."


def compare_groups(
    specs: Sequence[RunSpec], groups: Mapping[str, Path], seed: int | None
) -> tuple[str, Evaluation]:
    """Evaluate the groups in the first run's setting, beside the strongest heuristic, with a heading."""
    spec, networks = specs[0], tuple(sorted({run.config.architecture.network for run in specs} - {BUILT_IN}))
    seeded = spec.config.scenario.with_traffic(seed=Traffic.seed if seed is None else seed)
    scenario = Scenario.of(seeded, spec.workload)
    chosen = SchemeOptions(test_schemes=(BASELINE,), learn_obj=spec.config.recipe.learn_obj, network=networks)
    rows = labelled_schemes({BASELINE: BASELINE, TUNED_HEURISTIC: TUNED_HEURISTIC, **groups}, chosen)
    schemes = fitted(rows, chosen, scenario)
    options = EvaluateOptions(num_exp=closing_episodes(scenario), pictured_episodes=1)
    evaluation = evaluate(scenario, schemes, chosen, options, AgentOptions())
    episodes = list(evaluation.comparison.arrivals.values())
    note = scheme_notes({TUNED_HEURISTIC: schemes[TUNED_HEURISTIC]})
    return f"{heading(scenario, episodes)}\n{note}", evaluation


def differing_settings(specs: Sequence[RunSpec]) -> list[str]:
    """The settings of the jobs, the cluster and the objective in which the runs differ."""
    first, *others = (spec.config.as_recorded() for spec in specs)
    names = [*specs[0].config.scenario.as_recorded(), "learn_obj"]
    return [name for name in names if name != "seed" and any(other[name] != first[name] for other in others)]
