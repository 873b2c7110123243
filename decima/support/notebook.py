"""The HTML in which results show in a notebook. Users' text stays text in it."""

import base64
from collections.abc import Sequence
from html import escape

FIGURE_WIDTH_PX = 480
_PAGE_HEIGHT_PX = 700


def as_table(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row is its header."""
    header, *body = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for row, tag in zip(rows, ["th", *["td"] * len(rows)], strict=False)
    )
    lines = "".join(f"<tr>{row}</tr>" for row in body)
    return f"<table><thead><tr>{header}</tr></thead><tbody>{lines}</tbody></table>"


def as_paragraphs(text: str) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in text.splitlines() if line)


def as_image(png: bytes, name: str) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img alt="{escape(name)}" width="{FIGURE_WIDTH_PX}" src="{source}">'


def as_frame(page: str) -> str:
    """A whole page, whose styles must not reach the notebook's. The base keeps its links inside it."""
    framed = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    style = f"width: 100%; height: {_PAGE_HEIGHT_PX}px; border: 0"
    return f'<iframe sandbox style="{style}" srcdoc="{escape(framed)}"></iframe>'
