"""A view's summary without scripts: as HTML that an untrusted notebook keeps, and as plain text."""

import base64
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from html import escape
from typing import Any

import pandas as pd

from traceglass.schema.text import one_line

ROWS = 12
_LONGEST = 240
_CELL = "text-align:left;vertical-align:top;padding:2px 12px 2px 0"


@dataclass(frozen=True)
class Listing:
    """The first rows of a table, as text."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: int

    def more(self) -> str:
        return f"and {self.total - len(self.rows):,} more" if self.total > len(self.rows) else ""


@dataclass(frozen=True)
class Preview:
    title: str
    headline: str
    listings: Sequence[Listing] = ()
    _: KW_ONLY
    picture: bytes | None = None
    """A PNG."""

    def _lead_html(self) -> str:
        """What a subclass puts ahead of the listings."""
        return ""

    def _lead_lines(self) -> list[str]:
        return []

    def html(self, advice: str = "Trust the notebook, or export it to HTML, to explore.") -> str:
        """Only tables and inline styles. Cells are `code`, which MathJax leaves alone."""
        parts = [f"<p><b>{escape(one_line(self.title))}</b>: {escape(self.headline)}</p>"]
        if self.picture:
            source = f"data:image/png;base64,{base64.b64encode(self.picture).decode()}"
            parts.append(f'<p><img alt="An overview" src="{source}"></p>')
        parts.append(self._lead_html())
        for listing in self.listings:
            if listing.rows:
                head = "".join(f'<th style="{_CELL}">{escape(c)}</th>' for c in listing.columns)
                body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in listing.rows)
                parts.append(
                    f"<p><b>{escape(listing.title)}</b></p>"
                    f'<table style="margin-left:0;table-layout:auto"><tr>{head}</tr>{body}</table>'
                )
                parts += [f"<p>{listing.more()}</p>"] if listing.more() else []
        parts.append(f"<p><i>This is a preview. {advice}</i></p>")
        return "".join(parts)

    def text(self) -> str:
        lines = [f"{one_line(self.title)}: {self.headline}", *self._lead_lines()]
        for listing in self.listings:
            if listing.rows:
                # The last column widens no other, and may be a sentence.
                table = [
                    [*(one_line(cell, 80) for cell in row[:-1]), one_line(row[-1], _LONGEST)]
                    for row in (listing.columns, *listing.rows)
                ]
                widths = [max(map(len, column)) for column in zip(*table, strict=True)]
                lines += ["", listing.title]
                lines += [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in table]
                lines += [f"  {listing.more()}"] if listing.more() else []
        return "\n".join(lines)


def shown(value: Any) -> str:
    """A table's value as text, and NA as nothing."""
    return "" if pd.isna(value) else str(value)


def place(file: object, line: object) -> str:
    return ":".join(filter(None, (shown(file), shown(line))))


def problem_listing(problems: pd.DataFrame) -> Listing:
    rows = [
        [place(each.file, each.line), shown(each.message)]
        for each in problems.head(ROWS).itertuples()
    ]
    return Listing("Problems in the input", ["where", "message"], rows, len(problems))


def _cell(text: str) -> str:
    code = f'<code style="background:none;padding:0">{escape(one_line(text, _LONGEST))}</code>'
    return f'<td style="{_CELL}">{code}</td>'
