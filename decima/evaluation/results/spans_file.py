"""A result folder's spans.npz: what each executor ran in the pictured episodes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from numpy.lib.recfunctions import repack_fields

from decima.support.arrays import read_arrays, write_arrays
from decima.support.text import short_hash
from spark_env.jit import Records
from spark_env.support.errors import InputError, shown

SPANS = "spans.npz"
SPAN_FIELDS = ("executor", "job", "start_ms", "end_ms")
_KEY = re.compile(r"([0-9]{1,16})/(.*)", re.DOTALL)
_LONGEST_LABEL = 200

Spans = dict[int, dict[str, Records]]
"""What the executors ran, by pictured episode and scheme."""


def write_spans(path: Path, spans: Spans) -> None:
    arrays = {
        f"{episode}/{_entry_name(scheme)}": repack_fields(records[list(SPAN_FIELDS)])
        for episode, by_scheme in spans.items()
        for scheme, records in by_scheme.items()
    }
    write_arrays(path, arrays)


def _entry_name(scheme: str) -> str:
    """A label, or its hash where a zip file would cut it short or turn its backslashes round."""
    is_safe = scheme.isprintable() and "\\" not in scheme and len(scheme) <= _LONGEST_LABEL
    return scheme if is_safe else short_hash(scheme)


def read_spans(path: Path, schemes: Sequence[str]) -> Spans:
    # Release 0.1 stored every label as it was.
    scheme_by_entry = {name: scheme for scheme in schemes for name in (scheme, _entry_name(scheme))}
    spans: Spans = defaultdict(dict)
    for key, array in read_arrays(path).items():
        if not ((match := _KEY.fullmatch(key)) and match[2] in scheme_by_entry and _are_spans(array)):
            raise InputError(f"{shown(key)} is not the spans of one of these results' schemes")
        spans[int(match[1])][scheme_by_entry[match[2]]] = array
    return dict(spans)


def _are_spans(array: Records) -> bool:
    has_fields = set(SPAN_FIELDS) <= set(array.dtype.names or ())
    return has_fields and array.ndim == 1 and all(array.dtype[name].kind == "i" for name in SPAN_FIELDS)
