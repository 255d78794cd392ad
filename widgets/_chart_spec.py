"""A chart as aggregated rows and a Vega-Lite spec, which need no import of Altair to draw."""

from typing import Any, NamedTuple

import pandas as pd

from traceglass.schema.text import one_line

# Below Altair's limit of 5,000 rows.
MOST_ROWS = 4000
BLUE, ORANGE, VIOLET, GREY = "#4c8fdb", "#e8913a", "#9c7ad6", "#a8a8a8"


class Spec(NamedTuple):
    rows: pd.DataFrame
    spec: dict[str, Any]


def number(field: str, title: str, **more: Any) -> dict[str, Any]:
    return {"field": field, "type": "quantitative", "title": title, **more}


def label(field: str, title: str | None = None, **more: Any) -> dict[str, Any]:
    return {"field": field, "type": "nominal", "title": title, **more}


def numbered(names: pd.Index, width: int) -> list[str]:
    """Templated kernel names differ only in the middle, so the position keeps two rows apart."""
    return [f"{n}. {one_line(str(name), width)}" for n, name in enumerate(names, 1)]


def spec(
    rows: pd.DataFrame, title: str, mark: dict[str, Any], height: Any = 180, **encoding: Any
) -> Spec:
    tooltip = [
        number(name, name, format=",.4~f") if column.dtype.kind in "fiu" else label(name, name)
        for name, column in ((str(name), column) for name, column in rows.items())
    ]
    frame = {"title": title, "mark": mark, "width": 320, "height": height}
    return Spec(
        rows.reset_index(drop=True), {**frame, "encoding": {**encoding, "tooltip": tooltip}}
    )
