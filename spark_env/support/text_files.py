"""Reads text and JSON however people and their editors saved them."""

import codecs
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from spark_env.support.errors import InputError, shown


def read_text(path: Path) -> str:
    return decoded(path.read_bytes())


def decoded(content: bytes) -> str:
    try:
        # Despite its name, this tells UTF-8, -16 and -32 apart for any text that starts in ASCII.
        return codecs.decode(content, json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: not UTF-8 or UTF-16 text; save the file as UTF-8") from None


def read_json(path: Path) -> Any:
    return parse_json(path.read_bytes())


def parse_json(content: bytes) -> Any:
    try:
        return json.loads(decoded(content), object_pairs_hook=_without_repeated_keys)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON, or cut short ({error.msg})"
        raise InputError(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("not usable JSON: it nests too deeply or holds an absurdly long number") from None


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        keys = [key for key, _ in pairs]
        raise InputError(f"the key {shown(max(members, key=keys.count))} appears twice in one object")
    return members


def check_format(document: Any, newest: int) -> None:
    """Refuse a document that this version cannot read whole."""
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, bool) or not isinstance(version, int | float) or not version >= 1:
        raise InputError(f'expected an object with "format": 1, found format {shown(version)}')
    if version > newest:
        raise InputError(f"format {version} is newer than this version reads ({newest}); upgrade Decima")


def one_spelling(name: str) -> str:
    """The name with its letters composed, as Unicode writes é either whole or as e and an accent."""
    return unicodedata.normalize("NFC", name)


def plain_key(key: str) -> str:
    """A column's or a key's name without its case, stray spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def with_plain_keys(members: dict[str, Any]) -> dict[str, Any]:
    return _without_repeated_keys([(plain_key(key), value) for key, value in members.items()])
