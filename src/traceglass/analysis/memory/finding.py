"""What the rules of an executable share."""

import re
from typing import Any

from traceglass.schema.executable import size

SMALLEST_SHARE = 0.01
"""Of the peak. Less is not worth a finding."""

Buffer = dict[Any, Any]
_ARGUMENT = re.compile(r"\w+(?=$|[\[.])")


def argument_of(buffer: Buffer) -> str:
    """`params`, for the leaf `params['w1']`."""
    match = _ARGUMENT.match(buffer["name"]) if buffer["name"] == buffer["op_name"] else None
    return match[0] if match else str(buffer["name"])


def type_of(buffer: Buffer) -> str:
    return f"{buffer['dtype']}{buffer['shape']}" if buffer["shape"] else size(buffer["bytes"])


def finding(rule: str, group: list[Buffer]) -> dict[str, Any]:
    """A row about some buffers, placed at the largest. It lacks only the message and advice."""
    group = sorted(group, key=lambda each: -each["bytes"])
    return {
        **{column: group[0][column] for column in ("file", "line", "function", "code")},
        "rule": rule,
        "severity": "info",
        "count": len(group),
        "bytes": sum(each["bytes"] for each in group),
        "buffers": [each["id"] for each in group],
        "compile_ids": [],
    }
