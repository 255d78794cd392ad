"""Charts as SVG, drawn here so that a saved notebook needs no CDN."""

import json
from collections.abc import Iterable

import vl_convert

from traceglass.widgets._bundle import bundle
from traceglass.widgets._chart_spec import Spec

# An image cannot follow the notebook's theme, so its text is a grey that reads on both.
_GREY = "#808080"
_TEXT = {"labelColor": _GREY, "titleColor": _GREY, "titleFontWeight": "normal"}
_CONFIG = {
    # A browser's font can be wider than the one that labels were measured in.
    "padding": {"left": 28, "top": 5, "right": 5, "bottom": 5},
    "background": "transparent",
    "view": {"stroke": None},
    "axis": {**_TEXT, "gridColor": _GREY, "gridOpacity": 0.15, "domainColor": _GREY},
    "legend": {**_TEXT, "orient": "bottom", "columns": 4},
    "title": {"color": _GREY, "anchor": "start", "frame": "group"},
}


def drawn(specs: Iterable[Spec]) -> bytes:
    """The bundle of those that have any rows."""
    charts = []
    for rows, spec in specs:
        if len(rows):
            data = {"values": json.loads(rows.to_json(orient="records"))}
            svg = vl_convert.vegalite_to_svg(
                {**spec, "data": data, "config": _CONFIG}, allowed_base_urls=[]
            )
            charts.append({"title": spec["title"], "svg": svg})
    return bundle({}, {"charts": charts})
