"""Works out what a run is to do from its flags, its model file, and its folder if it is resumed."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from decima.policy.checkpoint import find_checkpoint
from decima.policy.own_network.loading import check_network_given, keras_network, runnable_policy
from decima.policy.settings import BUILT_IN, URGENCY_BLOCK, Architecture
from decima.policy.weights import Policy
from decima.training.algorithm.teachers import teaching_checkpoint
from decima.training.runs.folder import CONFIG, LAST, PATH_SETTINGS, read_saved_settings, resuming_in_python
from decima.training.runs.recipes import config_from, overridden, read_model
from decima.training.runs.settings import RunOptions
from decima.training.runs.without_later_settings import with_implied_settings
from decima.training.settings import FOR_EXPLORING_CHOICES, Recipe, TrainConfig
from decima.workers.settings import AgentOptions
from spark_env.cluster.settings import Cluster
from spark_env.objectives.registry import check_job_attributes, objective_class
from spark_env.scenario.attribute_checks import attributes_read_by
from spark_env.scenario.job_attributes import stated_attribute_names
from spark_env.scenario.reading import read_scenario
from spark_env.support.errors import InputError, located, shown
from spark_env.support.notices import notice, notice_once
from spark_env.support.raw_settings import RawSettings, note_unused, section_from
from spark_env.support.settings import names_in
from spark_env.workload.job_attributes import STATED_ATTRIBUTES, refuse_malformed
from spark_env.workload.jobs import Workload
from spark_env.workload.settings import JobSource
from spark_env.workload.sources import load_workload

_KEPT_ON_RESUME = ("model", "saved_model", "num_ep", "early_stop", "model_save_interval", "num_saved_models")

_Resolved: TypeAlias = tuple[TrainConfig, RunOptions, Workload, Policy | None]


class RunSpec(NamedTuple):
    """All that a training run is asked to do, with its files read."""

    config: TrainConfig
    options: RunOptions
    agent_options: AgentOptions
    workload: Workload
    mix_workload: Workload | None
    pretrained: Policy | None


def resolve_run(flags: RawSettings) -> RunSpec:
    """Resolve a run, and note the flags that it does not use. `workload` may also be a `Workload`."""
    note_unused_in(flags, spec := resolve_quietly(flags))
    return spec


def resolve_quietly(flags: RawSettings) -> RunSpec:
    options = section_from(RunOptions, flags)
    config, options, workload, pretrained = (_resumed if options.resume else _fresh)(options, flags)
    learn_obj, mix_file = config.recipe.learn_obj, config.recipe.mix_workload
    options = _fitted_to_classes_in_main(options, config)
    mix_workload = None if mix_file is None else load_workload(JobSource(workload=mix_file))
    for jobs in filter(None, (workload, mix_workload)):
        refuse_malformed(jobs.attribute_faults, attributes_read_by(learn_obj), f"learn_obj {learn_obj}")
        if URGENCY_BLOCK in config.architecture.feature_blocks:
            refuse_malformed(jobs.attribute_faults, STATED_ATTRIBUTES, f"the policy's {URGENCY_BLOCK} block")
    check_job_attributes(learn_obj, stated_attribute_names(workload, config.scenario.traffic))
    return RunSpec(config, options, section_from(AgentOptions, flags), workload, mix_workload, pretrained)


def _fitted_to_classes_in_main(options: RunOptions, config: TrainConfig) -> RunOptions:
    """A class that a script or a notebook defines is known only to this process."""
    names = {
        "an objective": config.recipe.learn_obj,
        "a teacher": config.recipe.teacher,
        "a network": config.architecture.network,
    }
    role = next((role for role, name in names.items() if name.startswith("__main__:")), None)
    if role is None or options.num_agents == 0:
        return options
    obstacle = f"agents cannot import {role} from __main__"
    if options.num_agents is not None:
        raise InputError(f"{obstacle}; move it to a module, or give num_agents 0")
    notice_once(f"{obstacle}, so this process does the work, on one core")
    return dataclasses.replace(options, num_agents=0)


def note_unused_in(flags: RawSettings, spec: RunSpec) -> None:
    note_unused(
        flags,
        spec.config.scenario.unused(spec.workload, has_mix=bool(spec.config.mix)),
        spec.options.unused(spec.agent_options),
        spec.config.recipe.unused(),
        spec.config.architecture.unused(),
    )


def _fresh(options: RunOptions, flags: RawSettings) -> _Resolved:
    options = dataclasses.replace(options, model=options.model or _usual_model(options, flags))
    model = read_model(str(options.model))
    policy = _pretrained(options, {**model, **flags}.get("network"))
    if policy:
        model |= vars(_extended(policy.architecture, model) or policy.architecture)
        model["warm_start_iterations"] = 0
    elif len(section_from(Cluster, {**model, **flags}).classes) > 1:
        model = {"class_choice": True} | model
    if "load" in flags:
        model.pop("stream_interval", None)
    values = _with_teacher_found(overridden(model, flags))
    if values.get("mix_workload") is None and any(entry.get("uses_mix_workload") for entry in values["mix"]):
        notice(
            f"{options.model} also trains on a --mix_workload; without one, that part of its mix is left out"
        )
        values["mix"] = [entry for entry in values["mix"] if not entry.get("uses_mix_workload")]
    recipe = section_from(Recipe, values)
    if policy and (extended := _extended(policy.architecture, flags)):
        values["feature_blocks"] = extended.feature_blocks
    if not recipe.graph_embedding and "shortlist" not in flags:
        values["shortlist"] = 0  # A shortlist is ranked by the paths through the graph.
    if "feature_blocks" not in flags and objective_class(recipe.learn_obj).reads_job_attributes:
        values["feature_blocks"] = (*section_from(Architecture, values).feature_blocks, URGENCY_BLOCK)
    scenario, workload = read_scenario(values, may_replay=False)
    config = _fitted_to_network(config_from(values, scenario))
    if policy and not config.architecture.extends(policy.architecture):
        raise InputError(
            f"{options.saved_model}: its network is {policy.architecture}, which flags cannot change. "
            f"To add features, give --feature_blocks {' '.join(policy.architecture.feature_blocks)} NAME"
        )
    return config, options, workload, policy


def _fitted_to_network(config: TrainConfig) -> TrainConfig:
    """A network that gives no value trains without a critic."""
    if config.architecture.is_built_in or keras_network(config.architecture).has_critic:
        return config
    return dataclasses.replace(config, recipe=dataclasses.replace(config.recipe, critic_lr=0))


def _usual_model(options: RunOptions, flags: RawSettings) -> str:
    if flags.get("network", BUILT_IN) != BUILT_IN:
        return "own_network"
    if options.saved_model:
        return "fine_tune"
    lacks_noise_or_start = 0 in (flags.get("weight_noise"), flags.get("warm_start_iterations"))
    needs_critic = lacks_noise_or_start or not {*flags}.isdisjoint(FOR_EXPLORING_CHOICES)
    return "default" if needs_critic else "from_scratch"


def _extended(trained: Architecture, asked: RawSettings) -> Architecture | None:
    """The checkpoint's network with the blocks that the settings list, if those begin as its own do."""
    wanted = section_from(Architecture, asked)
    if "feature_blocks" not in asked or wanted.feature_blocks[:1] != trained.feature_blocks[:1]:
        return None
    return dataclasses.replace(
        trained,
        feature_blocks=(*trained.feature_blocks, *wanted.feature_blocks),
        class_choice=trained.class_choice or wanted.class_choice,
        shortlist=wanted.shortlist if "shortlist" in asked else trained.shortlist,
    )


def _with_teacher_found(values: dict[str, Any]) -> dict[str, Any]:
    """Name a checkpoint that teaches by its whole path, so that the run can be resumed from any folder."""
    checkpoint = teaching_checkpoint(section_from(Recipe, values).teacher)
    return values | {"teacher": str(checkpoint.resolve())} if checkpoint else values


def _resumed(options: RunOptions, flags: RawSettings) -> _Resolved:
    if options.model_folder is None:
        raise InputError("--resume needs the run's --model_folder")
    folder = Path(options.model_folder)
    saved = read_saved_settings(folder)
    settings = with_implied_settings(saved["settings"])
    if not {*settings, *flags} & {*names_in(JobSource)}:
        raise InputError(f"{folder}: its jobs were given in Python; go on with {resuming_in_python(folder)}")
    with located(folder / CONFIG):
        begun = config_from(settings)
    check_network_given(folder, begun.architecture, [flags.get("network")])
    if not begun.architecture.is_built_in and (folder / LAST).exists():
        runnable_policy(folder / LAST, [flags.get("network")])
    before = begun.as_recorded()
    kept = {name: value for name, value in saved["options"].items() if name in _KEPT_ON_RESUME}
    other_model = read_model(options.model) if options.model and options.model != kept.get("model") else {}
    values = _with_teacher_found({**settings, **other_model, **flags})
    blocks = set(section_from(Architecture, values).feature_blocks)
    if kept.get("saved_model") and blocks <= set(before["feature_blocks"]):
        values["feature_blocks"] = before["feature_blocks"]  # The checkpoint brought the others.
    if "load" in flags:
        values.pop("stream_interval", None)
    scenario, workload = read_scenario(values, may_replay=False)
    config = _fitted_to_network(config_from(values, scenario))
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
    return (
        config,
        options,
        workload,
        None if (folder / LAST).exists() else _pretrained(options, flags.get("network")),
    )


def _pretrained(options: RunOptions, network: object) -> Policy | None:
    if options.saved_model is None:
        return None
    return runnable_policy(find_checkpoint(options.saved_model), [network])
