"""Makes each command's flags from the settings' declarations."""

import argparse
import dataclasses
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from decima.evaluation.settings import (
    EvaluateOptions,
    ExportOptions,
    PictureOptions,
    PlotOptions,
    SummaryOptions,
    SweepOptions,
    TraceOptions,
)
from decima.schedulers.settings import SchemeFlags, SchemesToTune, TuneOptions
from decima.spark.plugin.settings import PluginOptions, SparkConfOptions
from decima.spark.report.settings import ReportOptions
from decima.studies.benchmark.settings import BenchmarkOptions
from decima.studies.real_spark.settings import SparkCheckOptions
from decima.studies.reproduce.settings import ReproduceOptions
from decima.support.flag_text import as_words
from decima.training.runs.recipes import TRAIN_SECTIONS
from decima.training.runs.settings import RunOptions
from decima.workers.settings import AgentOptions
from spark_env.cluster.settings import Cluster
from spark_env.importers.settings import ImportFilters, ImportOptions
from spark_env.scenario.settings import Pace, Replay, Traffic
from spark_env.support.errors import InputError, printable
from spark_env.support.raw_settings import FOREIGN_FLAGS
from spark_env.support.settings import Settings, names_in, value_type
from spark_env.workload.settings import JobSource


class Command(NamedTuple):
    """What a command's --help says, and the sections of settings that give it flags."""

    description: str
    sections: tuple[type[Settings], ...]
    first: str = ""
    """The few flags that most people need, which --help shows before the others."""
    without: tuple[str, ...] = ()
    """Settings of its sections that it has no flag for."""


_TRAINING = (RunOptions, AgentOptions, *TRAIN_SECTIONS[:3], Pace, *TRAIN_SECTIONS[3:])
_EPISODES = "workload exec_cap num_init_dags num_stream_dags load"

COMMANDS = {
    "report": Command(
        "Turn Spark event logs into a page of advice.", (ReportOptions,), "output target price"
    ),
    "spark_conf": Command(
        "Print the Spark settings that switch the plug-in on.",
        (SparkConfOptions, PluginOptions),
        "scheduler workload syntax",
    ),
    "train": Command(
        "Train a scheduler.", _TRAINING, f"{_EPISODES} learn_obj saved_model time_budget model_folder resume"
    ),
    "evaluate": Command(
        "Compare schedulers on the same jobs.",
        (
            SchemeFlags,
            EvaluateOptions,
            ExportOptions,
            JobSource,
            Cluster,
            Traffic,
            Pace,
            Replay,
            AgentOptions,
        ),
        f"test_schemes {_EPISODES} learn_obj num_exp result_folder",
    ),
    "sweep": Command(
        "Train a recipe over several seeds and settings, and compare them.",
        (SweepOptions, ExportOptions, *_TRAINING),
        f"seeds vary model_folder {_EPISODES} learn_obj time_budget",
        without=("resume",),
    ),
    "tune": Command(
        "Tune heuristics, or a scheduler of your own, for a workload.",
        (SchemesToTune, TuneOptions, JobSource, Cluster, Traffic, Pace),
        f"test_schemes {_EPISODES} learn_obj",
    ),
    "trace": Command(
        "Log one episode's decisions, and export its tasks for Perfetto.",
        (TraceOptions, SchemeFlags, JobSource, Cluster, Traffic, Pace, Replay),
        f"scheduler saved_model episode {_EPISODES} result_folder",
        without=("test_schemes",),
    ),
    "plot": Command(
        "Draw saved results, learning curves or a job, and export tables.",
        (PlotOptions, ExportOptions, JobSource),
    ),
    "import": Command(
        "Turn Spark event logs, traces, workflows or a job shop into a workload file.",
        (ImportOptions, ImportFilters),
    ),
    "summary": Command("Show a workload's sizes, shapes and load.", (SummaryOptions, JobSource)),
    "check_against_spark": Command(
        "Check the simulator and the plug-in on real Spark.", (SparkCheckOptions,)
    ),
    "reproduce": Command(
        "Run the paper's experiments, and write a report.", (ReproduceOptions, PictureOptions)
    ),
    "benchmark": Command("Measure speed, memory and schedules.", (BenchmarkOptions, JobSource)),
}

# decima-sim's two scripts share all of these, so its users pass any of them to either.
_DECIMA_SIM_FLAGS = """
    alibaba average_reward_storage_size ba_size canvas_base canvs_visualization check_interval
    diff_reward_enabled early_terminate entropy_weight_decay entropy_weight_init entropy_weight_min eps
    exec_cpus exec_group_num exec_mems executor_data_point gamma hid_dims job_input_dim learn_obj
    log_file_name lr master_gpu_fraction master_num_gpu max_depth model_folder model_save_interval
    new_dag_interval new_dag_interval_noise node_input_dim num_agents num_ep num_exp num_proc
    num_saved_models num_stream_dags_grow num_stream_dags_max output_dim query_type reset_prob
    reset_prob_decay reset_prob_min result_folder reward_scale scheduler_type test_schemes var_num_dags
    worker_gpu_fraction worker_num_gpu
"""
_COMMANDS_WITH_PATHS = ("import", "report")
_METAVARS = {int: "N", float: "X", bool: "0|1", str: "TEXT"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def parse_flags(command: str, flags: Sequence[str], program: str) -> dict[str, Any]:
    """The values of the flags that were given, and of no others."""
    description, sections, first, without = COMMANDS[command]
    parser = _Parser(
        program,
        f"{program} {'PATH... ' if command in _COMMANDS_WITH_PATHS else ''}[flags]",
        description,
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    fields = {field.name: field for section in sections for field in dataclasses.fields(section)}
    titled = [
        ("Start with these", first.split()),
        *((section.__doc__, names_in(section)) for section in sections),
    ]
    for title, names in titled:
        group = parser.add_argument_group(title)
        for field in (fields.pop(name) for name in names if name in fields and name not in without):
            options = _flag_options(field)
            if command == "evaluate" and field.name in ("exec_cap", "load"):
                options |= {"nargs": "+", "help": f"{options['help']}; several give a table over them"}
            group.add_argument(f"--{field.name}", **options)
    if command in _COMMANDS_WITH_PATHS:
        parser.add_argument(
            "paths",
            nargs="+",
            metavar="PATH",
            help="logs, folders, zip files, traces, URLs or a history server",
        )
    shares_flags = command in ("train", "evaluate")
    without_meaning = (
        sorted(set(_DECIMA_SIM_FLAGS.split()) - set(names_in(*sections))) if shares_flags else []
    )
    for name in without_meaning:
        parser.add_argument(f"--{name}", nargs="+", help=argparse.SUPPRESS)
    known, unknown = parser.parse_known_args([_with_underscores(flag) for flag in flags])
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(map(printable, unknown))}")
    values = vars(known)
    if foreign := [name for name in without_meaning if values.pop(name, None)]:
        values[FOREIGN_FLAGS] = foreign
    return values


def _with_underscores(flag: str) -> str:
    return re.sub(r"(?<=^--)[a-z][\w-]*", lambda name: name[0].replace("-", "_"), flag)


def _flag_options(field: dataclasses.Field[Any]) -> dict[str, Any]:
    scalar, many, _ = value_type(field)
    choices, default = field.metadata["choices"], as_words(field.default)
    options = {
        "type": str if scalar is str else _number_or_text,
        "metavar": "|".join(choices) if choices else _METAVARS[scalar],
        "help": field.metadata["description"] + (f" (default: {default})" if default else ""),
    }
    return options | ({"nargs": "+"} if many else {"nargs": "?", "const": 1} if scalar is bool else {})


def _number_or_text(text: str) -> int | float | str:
    """A flag's value as a number. Other text is passed on, for the setting to refuse in its own words."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": 1, "false": 0}.get(text.lower(), text)
