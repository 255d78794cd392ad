"""A run in one sentence."""

import pandas as pd

from traceglass.analysis.rows import Row, records
from traceglass.schema.units import duration

_DOING = {
    "data": "getting data",
    "forward": "the forward pass",
    "backward": "the backward pass",
    "optimizer": "the optimizer",
    "other": "work outside the model",
}


def short_place(row: Row) -> str:
    """Such as `train.py:25`, between backticks."""
    name = str(row["file"]).replace("\\", "/").rpartition("/")[2]
    return f"`{name}:{row['line']}`"


def verdict(usual: pd.DataFrame, lines: pd.DataFrame, findings: pd.DataFrame) -> str:
    """`usual` has the `phase` and `duration_ns` of a typical step."""
    step_ns = max(float(usual["duration_ns"].sum()), 1)
    first = next(iter(records(findings[findings["severity"] != "info"].head(1))), None)
    if first and "time" in first["tags"]:
        return str(first["message"])
    if first and "memory" in first["tags"]:
        return f"{first['message']} A step takes {duration(step_ns)}."
    if first:
        where = f", at {short_place(first)}" if first["file"] and first["line"] else ""
        return f"A step takes {duration(step_ns)}. Fix this first{where}: {first['message']}"
    phases = usual.groupby("phase", observed=True)["duration_ns"].sum()
    text = f"A step takes {duration(step_ns)}, and no large waste was found"
    if len(phases):
        text += f": {phases.max() / step_ns:.0%} of it is {_DOING[str(phases.idxmax())]}"
    for top in records(lines[lines["file"].notna() & (lines["self_ns"] > 0)].head(1)):
        text += f", and the costliest line is {short_place(top)}, with {duration(top['self_ns'])}"
    return f"{text}."
