"""The columns that the findings of every kind of result have."""

from collections.abc import Mapping
from typing import Any

from traceglass.schema.table import ID, INT, LIST, TEXT, Dtype, one_of

SEVERITY = one_of("error", "warning", "info")

FINDING: dict[str, Dtype] = {
    "rule": TEXT,
    "severity": SEVERITY,
    "file": TEXT,
    "line": INT,
    "function": TEXT,
    "count": ID,
    "cost_ns": INT,
    "message": TEXT,
    "advice": TEXT,
    "compile_ids": LIST,
}


def repeats(finding: Mapping[str, Any]) -> list[str]:
    """Its `count` in words, if that is more than one. A finding about memory counts buffers."""
    noun = "buffers" if "buffers" in finding else "times"
    return [f"{finding['count']:,} {noun}"] * (finding["count"] > 1)
