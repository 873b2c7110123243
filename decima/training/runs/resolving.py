"""Works out what a run is to do from its flags, its model file, and its folder if it is resumed."""

import dataclasses
from pathlib import Path

from decima.policy.checkpoint import find_checkpoint, load_checkpoint
from decima.policy.settings import FIRST_BLOCKS, URGENCY_BLOCK, Architecture
from decima.policy.weights import Policy
from decima.training.algorithm.tuned_teacher import tuned_teacher
from decima.training.runs.folder import CONFIG, LAST, PATH_SETTINGS, read_saved_settings, resuming_in_python
from decima.training.runs.recipes import config_from, overridden, read_model
from decima.training.runs.settings import RunOptions
from decima.training.runs.spec import RunSpec
from decima.training.settings import Recipe
from decima.workers.settings import AgentOptions
from spark_env.cluster.settings import Cluster
from spark_env.objectives.registry import check_job_attributes, objective_class
from spark_env.scenario.job_attributes import stated_attribute_names
from spark_env.scenario.reading import read_scenario
from spark_env.support.errors import InputError, located, shown
from spark_env.support.notices import notice
from spark_env.support.raw_settings import RawSettings, note_unused, section_from
from spark_env.support.settings import names_in
from spark_env.workload.settings import JobSource

_KEPT_ON_RESUME = ("model", "saved_model", "num_ep", "early_stop", "model_save_interval", "num_saved_models")


def resolve_run(flags: RawSettings) -> RunSpec:
    """The flag `workload` may also be a `Workload`."""
    note_unused_in(flags, spec := resolve_quietly(flags))
    return spec


def resolve_quietly(flags: RawSettings) -> RunSpec:
    options = section_from(RunOptions, flags)
    spec = (_resumed if options.resume else _fresh)(options, flags)
    if spec.config.recipe.learn_obj.startswith("__main__:") and options.num_agents != 0:
        raise InputError(
            "agents cannot import an objective from __main__; move it to a module, or give num_agents 0"
        )
    check_job_attributes(
        spec.config.recipe.learn_obj, stated_attribute_names(spec.workload, spec.config.scenario.traffic)
    )
    return spec


def note_unused_in(flags: RawSettings, spec: RunSpec) -> None:
    note_unused(
        flags,
        spec.config.scenario.unused(spec.workload, has_mix=bool(spec.config.mix)),
        spec.options.unused(spec.agent_options),
        spec.config.recipe.unused(),
        spec.config.architecture.unused(),
    )


def _fresh(options: RunOptions, flags: RawSettings) -> RunSpec:
    options = dataclasses.replace(
        options, model=options.model or ("fine_tune" if options.saved_model else "default")
    )
    model, policy = read_model(str(options.model)), _pretrained(options)
    if policy:
        own = section_from(Architecture, model)
        adds_blocks = "feature_blocks" in model and own.extends(policy.architecture)
        model |= vars(own if adds_blocks else policy.architecture) | {"warm_start_iterations": 0}
    elif len(section_from(Cluster, {**model, **flags}).classes) > 1:
        model = {"class_choice": True} | model
    if "load" in flags:
        model.pop("stream_interval", None)
    values = overridden(model, flags)
    if values.get("mix_workload") is None and any(entry.get("uses_mix_workload") for entry in values["mix"]):
        notice(
            f"{options.model} also trains on a --mix_workload; without one, that part of its mix is left out"
        )
        values["mix"] = [entry for entry in values["mix"] if not entry.get("uses_mix_workload")]
    if (
        "feature_blocks" not in flags
        and objective_class(section_from(Recipe, values).learn_obj).reads_job_attributes
    ):
        values["feature_blocks"] = (*section_from(Architecture, values).feature_blocks, URGENCY_BLOCK)
    scenario, workload = read_scenario(values, may_replay=False)
    config = config_from(values, scenario)
    if policy and not config.architecture.extends(policy.architecture):
        raise InputError(
            f"{options.saved_model}: its network is {policy.architecture}, which flags cannot change. "
            f"To add features, give --feature_blocks {' '.join(policy.architecture.feature_blocks)} NAME"
        )
    return RunSpec(config, options, section_from(AgentOptions, flags), workload, policy, tuned_teacher)


def _resumed(options: RunOptions, flags: RawSettings) -> RunSpec:
    if options.model_folder is None:
        raise InputError("--resume needs the run's --model_folder")
    folder = Path(options.model_folder)
    saved = read_saved_settings(folder)
    settings = {name: value for name, value in saved["settings"].items() if value is not None}
    settings = _implied_by_older_runs(settings) | settings
    if not {*settings, *flags} & {*names_in(JobSource)}:
        raise InputError(f"{folder}: its jobs were given in Python; go on with {resuming_in_python(folder)}")
    with located(folder / CONFIG):
        before = config_from(settings).as_recorded()
    kept = {name: value for name, value in saved["options"].items() if name in _KEPT_ON_RESUME}
    other_model = read_model(options.model) if options.model and options.model != kept.get("model") else {}
    # A run from before there were other rules keeps its own, even if its log has been imported again.
    values = {"rules": Cluster.rules, "reoffer": Cluster.reoffer, **settings, **other_model, **flags}
    if "load" in flags:
        values.pop("stream_interval", None)
    scenario, workload = read_scenario(values, may_replay=False)
    config = config_from(values, scenario)
    for name, value in config.as_recorded().items():
        # Files may move, and jobs may come from elsewhere. The checkpoint knows the jobs themselves.
        is_unset = value is None or saved["settings"].get(name, value) is None
        is_about_jobs = name in PATH_SETTINGS or (is_unset and name not in names_in(Recipe))
        if value != before[name] and not is_about_jobs:
            raise InputError(
                f"{folder / CONFIG}: the run has {name} {shown(before[name])}, and cannot resume with "
                f"{shown(value)}; fine-tune with --saved_model instead"
            )
    options = section_from(RunOptions, {**kept, **flags})
    pretrained = None if (folder / LAST).exists() else _pretrained(options)
    return RunSpec(config, options, section_from(AgentOptions, flags), workload, pretrained, tuned_teacher)


def _implied_by_older_runs(settings: RawSettings) -> dict[str, object]:
    """How a run trained if its folder is from before these settings existed."""
    teacher = "just_in_time" if settings.get("stage_timing") else "srpt"
    return {
        **FIRST_BLOCKS,
        "teacher": teacher,
        "explore_chance": 1.0,
        "least_keep_chance": 1.0,
        "piece_decisions": 0,
    }


def _pretrained(options: RunOptions) -> Policy | None:
    return (
        None if options.saved_model is None else load_checkpoint(find_checkpoint(options.saved_model)).policy
    )
