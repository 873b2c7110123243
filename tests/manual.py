"""Reads the code and the commands out of the manual's pages."""

import importlib
import re
import shlex
import sys

from tests.helpers import ROOT


def _text(page):
    return (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")


def files_in(page):
    return dict(re.findall(r"Save this as `(.+?)`:\n\n```python\n(.*?)```", _text(page), re.DOTALL))


def commands_in(page):
    """The arguments of each decima command, in order."""
    return [
        shlex.split(each) for each in re.findall(r"^    (?:\./run )?decima (.*)", _text(page), re.MULTILINE)
    ]


def line_added_to(page, path):
    return re.search(rf"Add this line to .* `{re.escape(path)}`: `(.*)`", _text(page))[1]


def add_module(page, path, folder, monkeypatch):
    """As if the page's file had been saved in its package."""
    package, _, name = path.removesuffix(".py").replace("/", ".").rpartition(".")
    (folder / f"{name}.py").write_text(files_in(page)[path])
    parent = importlib.import_module(package)
    monkeypatch.setattr(parent, "__path__", [*parent.__path__, str(folder)])
    monkeypatch.delitem(sys.modules, f"{package}.{name}", raising=False)
    return importlib.import_module(f"{package}.{name}")
