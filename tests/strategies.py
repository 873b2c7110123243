"""Hypothesis strategies for awkward names, and for damage to a file that was sound."""

import copy
import json

from hypothesis import strategies as st

labels = (
    st.text(st.sampled_from("\r\n\0\t ,;|\"'=+-@/\\$_.aAe\u00e9\u0301\u58f2\u2028\ufeff"), max_size=6)
    | st.text()
)
job_names = labels.filter(str.strip)

_awkward_values = st.sampled_from(
    [0, -1, 1, 0.5, 2**31, 2**63, 10**400, 1e308, "", "1", "\ud800", "\0", [], {}]
)
json_values = st.recursive(
    _awkward_values | st.none() | st.booleans() | st.integers() | st.floats() | labels,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(labels, inner, max_size=3),
    max_leaves=4,
)
_awkward_bytes = st.sampled_from(
    [*map(str.encode, '"\r\n\0,;[]{}-.e'), b"\xff", b"1e999", b"9" * 5000, b"nan"]
)


@st.composite
def damaged_bytes(draw, content):
    """Cut short, or with a few runs of bytes replaced; or arbitrary bytes."""
    match draw(st.integers(0, 9)):
        case 8:
            return content[: draw(st.integers(0, len(content)))]
        case 9:
            return draw(st.binary())
    for _ in range(draw(st.integers(1, 3))):
        start, new = draw(st.integers(0, len(content))), draw(_awkward_bytes | st.binary(max_size=4))
        content = content[:start] + new + content[start + draw(st.sampled_from([len(new), 0, 1, 8])) :]
    return content


@st.composite
def damaged_values(draw, document):
    """A JSON value with one member, at any depth, removed or replaced."""
    root = [copy.deepcopy(document)]
    holder, key = draw(st.sampled_from(list(_members(root))))
    if holder is not root and draw(st.integers(0, 4)) == 4:
        del holder[key]
    else:
        holder[key] = draw(json_values)
    return root[0]


def damaged_json(content):
    values = damaged_values(json.loads(content))
    return values.map(lambda value: json.dumps(value).encode()) | damaged_bytes(content)


def _members(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        if isinstance(holder[key], dict | list):
            yield from _members(holder[key])
        yield holder, key
