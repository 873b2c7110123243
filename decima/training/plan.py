"""Works out what a run is to do from its flags, its model file, and its folder if it is resumed."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

from decima.config import TrainConfig
from decima.notices import notice
from decima.options import AgentOptions, RunOptions
from decima.policy.checkpoint import find_checkpoint, load_checkpoint
from decima.policy.weights import Policy
from decima.recipes import config_as_values, config_from, overridden, read_model
from decima.training.run_folder import CONFIG, LAST, PATH_SETTINGS, read_saved_settings
from spark_env.cluster import Cluster
from spark_env.config import JobSource
from spark_env.errors import InputError, located, shown
from spark_env.settings import section_from
from spark_env.sources import load_workload, with_workload_settings
from spark_env.workload import Workload

_KEPT_ON_RESUME = ("model", "saved_model", "num_ep", "early_stop", "model_save_interval", "num_saved_models")


class Plan(NamedTuple):
    config: TrainConfig
    options: RunOptions
    agent_options: AgentOptions
    workload: Workload
    pretrained: Policy | None


def plan_run(flags: dict[str, Any], workload: Workload | None = None) -> Plan:
    """Without a workload, the flags say where the jobs come from."""
    options = section_from(RunOptions, flags)
    return (_resumed if options.resume else _fresh)(options, flags, workload)


def _fresh(options: RunOptions, flags: dict[str, Any], workload: Workload | None) -> Plan:
    options = dataclasses.replace(
        options, model=options.model or ("fine_tune" if options.saved_model else "default")
    )
    model, policy = read_model(str(options.model)), _pretrained(options)
    if policy:
        model |= vars(policy.architecture) | {"warm_start_iterations": 0}
    elif len(section_from(Cluster, model | flags).classes) > 1:
        model = {"class_choice": True} | model
    if "load" in flags:
        model.pop("stream_interval", None)
    values = overridden(model, flags)
    if values.get("mix_workload") is None and any(entry.get("uses_mix_workload") for entry in values["mix"]):
        notice(
            f"{options.model} also trains on a --mix_workload; without one, that part of its mix is left out"
        )
        values["mix"] = [entry for entry in values["mix"] if not entry.get("uses_mix_workload")]
    workload = workload or load_workload(config_from(values).source)
    config = config_from(with_workload_settings(values, workload))
    if policy and config.architecture != policy.architecture:
        raise InputError(
            f"{options.saved_model}: its network is {policy.architecture}, which flags cannot change"
        )
    return Plan(config, options, section_from(AgentOptions, flags), workload, policy)


def _resumed(options: RunOptions, flags: dict[str, Any], workload: Workload | None) -> Plan:
    if options.model_folder is None:
        raise InputError("--resume needs the run's --model_folder")
    folder = Path(options.model_folder)
    saved = read_saved_settings(folder)
    with located(folder / CONFIG):
        before = config_as_values(config_from(saved["settings"]))
    kept = {name: value for name, value in saved["options"].items() if name in _KEPT_ON_RESUME}
    other_model = read_model(options.model) if options.model and options.model != kept.get("model") else {}
    values = saved["settings"] | other_model | flags
    workload = workload or load_workload(section_from(JobSource, values))
    if "load" in flags:
        values.pop("stream_interval", None)
        values = with_workload_settings(values, workload)
    config = config_from(values)
    for name, value in config_as_values(config).items():
        # Files may move. The checkpoint knows the jobs themselves.
        if value != before[name] and name not in PATH_SETTINGS:
            raise InputError(
                f"{folder / CONFIG}: the run has {name} {shown(before[name])}, and cannot resume with "
                f"{shown(value)}; fine-tune with --saved_model instead"
            )
    options = section_from(RunOptions, kept | flags)
    pretrained = None if (folder / LAST).exists() else _pretrained(options)
    return Plan(config, options, section_from(AgentOptions, flags), workload, pretrained)


def _pretrained(options: RunOptions) -> Policy | None:
    return (
        None if options.saved_model is None else load_checkpoint(find_checkpoint(options.saved_model)).policy
    )
