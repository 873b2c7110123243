"""Recognises our output where no ledger lists it, as releases before 0.3 kept none.

A mark shows that a file was ours once, and not that it is unchanged, so it is replaced only after a copy has
been kept. A table's mark is its whole shape, so that one with a column or a caption added stays where it is.
"""

import re
from pathlib import Path

_PICTURE = rb"Software\0Decima|/Creator \(Decima\)|<dc:title>Decima</dc:title>"
_CSV = rb"(executors,|load,)?scheme,mean_jct_s,(\w+,){17}seeds\n(?>.*,(True|False),.*\n)+"
_MARKDOWN = rb"<!-- Written by Decima -->\n\n.*(against|lowest) [^|\n]*\|\n(\|.*\|\n)+"
_LATEX_HEAD = rb"% Written by Decima\n\\begin.*\n\\hline\n.*(against|lowest) [^&\n]*\n\\hline\n"
_LATEX = _LATEX_HEAD + rb"(.*\\\\\n)+\\hline\n\\end{tabular}\n"
_MARKS = {
    "table": rb"\A(%b|%b|%b)\Z" % (_CSV, _MARKDOWN, _LATEX),
    "benchmark": rb'\A{\s*"format": 1,\s*"figures": \[',
    "workload": rb'\A{\s*"format": 1,(?s:.*)"tpch-q\d+"',
    "picture": _PICTURE,
    "report": rb'<meta name="generator" content="decima report">|"written_by": "decima report"',
    "reproduction": rb"<title>Decima beside its paper</title>|" + _PICTURE,
    "trace": rb'"written_by": "decima trace"|\A\Z',  # Spark's own modes leave an empty decision log.
}
_RESULT_MARKS = {
    "results.json": rb'"mean_jct_s":',
    "jobs.csv": rb"\A\W*scheme\W+episode\W+job\W+name\W+arrival_ms\W+completion_ms\"?[\r\n]",
    "spans.npz": rb"\APK",
}


def bears_our_mark(path: Path, kind: str) -> bool:
    if kind != "results":
        return kind in _MARKS and _holds(path, _MARKS[kind])
    results = path.with_name("results.json")
    if not _holds(results, _RESULT_MARKS[results.name]):
        return _holds(path, _PICTURE)
    # Results without fingerprints come from 0.1, which left matplotlib's mark on its pictures.
    picture = _PICTURE if _holds(results, rb'"fingerprints":') else _PICTURE + rb"|Software\0Matplotlib"
    return _holds(path, _RESULT_MARKS.get(path.name, picture))


def _holds(path: Path, mark: bytes) -> bool:
    return path.is_file() and re.search(mark, path.read_bytes()) is not None
