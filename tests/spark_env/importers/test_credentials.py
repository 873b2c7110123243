"""No password or token is printed or written, wherever it is given and however its URL is mistyped."""

import random
import socket
import traceback
from itertools import product
from pathlib import Path

import pytest

import decima
from decima.cli import main
from spark_env.support.errors import InputError, printable, shown
from tests.spark_env.importers.logs import imported, two_jobs

MISTYPED = ["", "//", "://", "http//", "https/", "http:", "htp;//", "https ://", "ht-tp://", "jdbc:hive2://"]
UNUSABLE = [*MISTYPED, "htps://", "htps:/", "htps:///", "htps://http://"]
"""No URL that starts in one of these ways leads to a connection."""


def addresses(count, schemes):
    """Each piece of a password or token has "zq" in it, and nothing else does."""
    draw = random.Random(0)

    def secret():
        marks = draw.choices(["", *" @/#?:%'\"\\&=,;()[]*é", "::", "://", "%2F"], k=draw.randint(1, 4))
        return draw.choice(["", "", "12/", "/", " "]) + "".join(f"zq{mark}" for mark in marks)

    for _ in range(count):
        login = f"{draw.choice(['alice', 'alice@example.com'])}:{secret()}@"
        query = f"?{draw.choice(['token', 'a=1&sig'])}={secret()}"
        login, query = draw.choice([(login, ""), (login, ""), ("", query), (login, query)])
        place = draw.choice(["127.0.0.1", "127.0.0.1:1", "[::1]:1"]) + draw.choice(["", "/x", "/x/y.html"])
        yield draw.choice(schemes) + login + place + query


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Nothing may be left in it, and no host may be looked up."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a host was looked up"))
    yield
    assert "zq" not in str(list(tmp_path.rglob("*")))


def test_a_value_is_shown_without_its_credentials():
    for address in addresses(
        5000, [*UNUSABLE, "https://", "https:///", "file:///", "s3://", "tcp://", "ftp://", " https://"]
    ):
        assert "zq" not in printable(address) + shown([address]) + shown(Path(address)), address


@pytest.mark.parametrize(
    "command",
    [
        "",
        "evaluate",
        "import",
        "report",
        "import log --output",
        "import log --max_jobs",
        "report log --output",
        "evaluate --workload",
        "evaluate --dask_address",
        "evaluate --result_folder",
        "train --model_folder",
        "train --model",
    ],
)
def test_no_command_prints_them(capfd, command):
    for address in addresses(20, UNUSABLE):
        assert main([*command.split(), address]) == 2, address
        assert "zq" not in "".join(capfd.readouterr()), address


@pytest.mark.parametrize(
    "call",
    [
        decima.report,
        decima.load_workload,
        decima.spark_conf,
        lambda address: decima.report(Path(address)),
        lambda address: decima.train(model_folder=Path(address)),
    ],
)
def test_no_exception_holds_them(call):
    for address in addresses(40, UNUSABLE):
        with pytest.raises(InputError) as refusal:
            call(address)
        assert "zq" not in "".join(traceback.format_exception(refusal.value)), address


@pytest.mark.parametrize(
    "path",
    [
        "logs/me@example.com/log",
        "run@2/log",
        "logs/app@2024:1",
        "runs/2024-01-01T10:00@v2/log",
        "/data/a:b@c/log",
        "here/a:b@c",
        "learn=here/a:b@c",
        "C:/me@home",
        "examples.my_scheduler:SmallestFirst",
    ],
)
def test_a_local_path_is_named_in_full(path):
    Path("here").mkdir()
    assert printable(path) == path
    with pytest.raises(InputError) as refusal:
        imported(path)
    assert str(refusal.value).startswith(f"{Path(path)}: No such file")


@pytest.mark.parametrize(
    ("command", "address"),
    [
        *product(
            ["import", "report", "evaluate --workload", "train --model_folder"],
            ["zq@host/x", "zq@127.0.0.1:1", "zq@[::1]/x", "https/zq@host/x", "zq@host?a=1"],
        ),
        *product(["import", "report"], ["zq@history.example"]),
    ],
)
def test_a_token_with_neither_a_user_nor_a_scheme_is_hidden(capfd, command, address):
    assert main([*command.split(), address]) == 2
    printed = "".join(capfd.readouterr())
    assert "***@" in printed
    assert "zq" not in printed


def test_a_quoted_value_is_hidden_whole_and_the_words_around_it_stay():
    error = InputError("the user's 'alice:zq zq@host/x' isn't me@example.com's (see --help)")
    assert str(error) == "the user's '***@host/x' isn't me@example.com's (see --help)"


def test_a_file_that_is_named_like_a_login_is_read():
    assert len(imported(two_jobs().write(Path("a:b@c"))).jobs) == 2
