import ast
import dataclasses
import shlex
from collections import Counter

import pytest

from decima.cli import main
from decima.cli.flags import COMMANDS, parse_flags
from decima.support.flag_text import as_flags
from decima.training.runs.recipes import TRAIN_SECTIONS, config_from, overridden, read_model
from decima.training.settings import Recipe
from spark_env.support.raw_settings import section_from
from spark_env.support.settings import names_in
from spark_env.workload.settings import JobSource
from tests.helpers import ROOT


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", "unknown command 'trian'"),
        ("train --exec_cap 0", "exec_cap must be at least 1, not 0"),
        ("train --exec_cap 2000000", "exec_cap must be at most 1,000,000"),
        ("train --exec_cap many", "exec_cap must be a whole number, not 'many'"),
        ("train --lr nan", "lr must be a finite number"),
        ("train --width 20", "multiples of 16"),
        ("train --num_init_dags 0 --num_stream_dags 0", "must be from 1"),
        ("train --no_such_flag 1", "unrecognized arguments: --no_such_flag"),
        ("train --model missing", "The shipped models are batches_only, broad"),
        ("train --model typo.toml", "typo.toml: unknown setting 'rolouts'; did you mean rollouts?"),
        ("train --model cut.toml", "cut.toml: not valid TOML"),
        ("train --model newer.toml", "newer.toml: format 2 is newer"),
        ("train --model paper --learn_obj makespan", "same return"),
        ("train --resume", "needs the run's --model_folder"),
        ("train --resume --model_folder .", "no run to resume"),
        ("train --model_folder cut.toml", "cut.toml: is a file"),
        ("train --saved_model default --width 512", "flags cannot change"),
        ("evaluate --test_schemes best", "unknown scheme 'best'; the schemes are spark_fifo"),
        ("evaluate --saved_model cut.toml", "cut.toml: not an .npz file"),
        ("evaluate --workload none.json", "none.json: No such file"),
        ("evaluate --workload .", "Is a directory"),
        ("evaluate --workload w.json --job_folder .", "not both"),
        ("evaluate --job_folder .", "2g: no such folder"),
        ("evaluate --tpch_size huge", "tpch_size must be gigabytes"),
        ("evaluate --level_mixing cubic", "one of linear, reference"),
        ("evaluate --num_exp 1000000", "the limit is"),
        ("plot", "results.json: No such file"),
        ("plot --job nothing", "unknown job 'nothing'"),
        ("plot --window 5 1", "a first second and a later one"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name, text in {"typo": "rolouts = 3", "cut": "[recipe", "newer": "format = 2"}.items():
        (tmp_path / f"{name}.toml").write_text(text)
    assert main(arguments.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "runs").exists()


def test_decima_sims_command_lines_are_understood():
    flags = "--exec-cap=50 --reset_prob 5e-7 --diff_reward_enabled 1 --model_folder ./a-b/"
    flags += " --hid_dims 16 8 --num_exp 3"
    values = parse_flags("train", flags.split(), "train")
    assert values.pop("foreign_flags") == ["hid_dims", "num_exp"]
    assert values == {"exec_cap": 50, "reset_prob": 5e-7, "diff_reward_enabled": 1, "model_folder": "./a-b/"}


def test_printed_flags_give_the_same_settings():
    sections = (
        JobSource("my traces", tpch_size=("2g", "5g")),
        Recipe(reset_prob=5e-7, diff_reward_enabled=True),
    )
    values = parse_flags("train", shlex.split(" ".join(as_flags(*sections))), "train")
    assert tuple(section_from(type(section), values) for section in sections) == sections


def test_no_two_settings_of_a_command_share_a_name():
    for command in COMMANDS.values():
        assert len(set(names_in(*command.sections))) == len(names_in(*command.sections))


def test_each_setting_is_declared_once():
    """Another section that needs it inherits it, or takes it over with `borrowed`."""
    sources = [path for package in ("decima", "spark_env") for path in (ROOT / package).rglob("*.py")]
    declared = Counter(
        node.target.id
        for path in sources
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.AnnAssign) and isinstance(node.value, ast.Call)
        if ast.unparse(node.value.func) == "setting"
    )
    assert declared.keys() >= {name for command in COMMANDS.values() for name in names_in(*command.sections)}
    assert [name for name, count in declared.items() if count > 1] == []


def test_the_default_model_file_states_the_defaults():
    assert config_from(read_model("default")) == config_from({})
    unset = ("class_choice", "mix_workload", "lambda_time", "discount_rate")
    assert set(names_in(*TRAIN_SECTIONS[3:])) == {*read_model("default"), *unset}


def test_every_flag_is_in_the_manual():
    manual = (ROOT / "docs" / "reference" / "cli.md").read_text(encoding="utf-8")
    sections = {section for command in COMMANDS.values() for section in command.sections}
    assert [
        field.name
        for section in sections
        for field in dataclasses.fields(section)
        if f"`--{field.name}" not in manual
    ] == []


def test_a_model_extends_another_and_flags_override_its_mix(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "general"\nlr = 0.5')
    values = overridden(read_model(str(tmp_path / "mine.toml")), {"exec_cap": 7, "generator_seed": 9})
    config = config_from(values)
    assert (config.recipe.lr, config.architecture.width, config.scenario.cluster.exec_cap) == (0.5, 32, 7)
    assert not any(entry.exec_cap for entry in config.mix) and config.mix[-1].generator_seed
