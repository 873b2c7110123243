"""The report, as one HTML file with its pictures inside."""

import base64
from collections import Counter
from collections.abc import Sequence
from html import escape

from decima.evaluation.plots.style import as_bytes
from decima.studies.reproduce.findings import Claim, Section, Standing

_TITLE = "Decima beside its paper"
_SOURCE = (
    "The paper is Mao, Schwarzkopf, Venkatakrishnan, Meng and Alizadeh, "
    "\N{LEFT DOUBLE QUOTATION MARK}Learning Scheduling Algorithms for Data Processing "
    "Clusters\N{RIGHT DOUBLE QUOTATION MARK}, SIGCOMM 2019. Its figures are quoted from its abstract and "
    "from readers' summaries, not from its text. All of ours are simulated."
)
_KEY = (
    "A figure such as 0.80 ± 0.01 is one mean completion time over another, with its paired 95% interval. "
    "There is no interval where every episode gave the same share. A "
    "claim is reproduced if the interval reaches the paper's figure or passes it, and has a smaller effect "
    "if it only points the same way. The scheme learn is Decima. weighted_fair, graphene, srpt and "
    "just_in_time are tuned for each setting, on other episodes. The last two are strong heuristics that the "
    "paper did not have: shortest remaining work first, and the same with a forecast of when stages start."
    " tuned_heuristic is the winner of a contest among all the heuristics, on other episodes too."
)
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62em; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 1px solid #ccc }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .25em .8em; border-bottom: 1px solid #e3e3e3; text-align: right }
th:first-child, td:first-child { text-align: left }
td:last-child { white-space: nowrap }
img { display: block; width: 100%; max-width: 32em; margin: 1em 0 }
.reproduced { color: #00693e }
.smaller { color: #8a5a00 }
.not_reproduced { color: #b3261e; font-weight: 600 }
"""


def report_html(setting: str, sections: Sequence[Section]) -> str:
    claims = [claim for section in sections for claim in section.claims]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>{_TITLE}</title><style>{_STYLE}</style>",
        f"<h1>{_TITLE}</h1>",
        *(f"<p>{escape(text)}</p>" for text in (setting, _SOURCE, _KEY)),
        f"<h2>Summary</h2><p>{escape(tally(claims))}</p>{_claims_table(claims)}",
    ]
    for section in sections:
        parts.append(
            f"<h2>{escape(section.title)}</h2><p>{escape(section.method)}</p>{_claims_table(section.claims)}"
        )
        parts += map(_table, section.tables)
        for picture in section.pictures:
            source = f"data:image/png;base64,{base64.b64encode(as_bytes(picture, 'png')).decode()}"
            parts.append(f'<img alt="{escape(section.title)}" src="{source}">')
    return "\n".join([*parts, "</html>\n"])


def claim_rows(claims: Sequence[Claim]) -> list[list[str]]:
    return [["Claim", "Paper", "Ours", "Standing"], *map(list, claims)]


def tally(claims: Sequence[Claim]) -> str:
    counts = Counter(claim.standing for claim in claims)
    standings = ", ".join(f"{counts[standing]} {standing}" for standing in Standing)
    return f"Of {len(claims)} claims: {standings}."


def _claims_table(claims: Sequence[Claim]) -> str:
    return _table(claim_rows(claims)) if claims else ""


def _table(rows: Sequence[Sequence[str]]) -> str:
    def cell(text: str, tag: str) -> str:
        mark = f' class="{text.name.lower()}"' if isinstance(text, Standing) else ""
        return f"<{tag}{mark}>{escape(text)}</{tag}>"

    lines = ("".join(cell(text, "td" if number else "th") for text in row) for number, row in enumerate(rows))
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
