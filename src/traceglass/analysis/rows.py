"""Tables as plain rows, for logic that reads better that way."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import pandas as pd

Row = dict[str, Any]
K = TypeVar("K", bound=Hashable)

_RESUME = re.compile(r"torch_dynamo_resume_in_(.+)_at_\d+")


def records(frame: pd.DataFrame) -> list[Row]:
    """Rows with `None` for NA, which unlike NaN equals itself in a key."""
    names = list(map(str, frame.columns))
    missing: Any = None
    columns = [column.to_numpy(object, na_value=missing).tolist() for _, column in frame.items()]
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def grouped(rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    """In order of first appearance."""
    groups: defaultdict[K, list[Row]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def own_name(function: str | None) -> str | None:
    """Dynamo gives the rest of a function after a break a name of its own. This undoes that."""
    return resumed[1] if (resumed := _RESUME.fullmatch(function or "")) else function


def headline(text: str | None) -> str:
    """The first line, and the next one if the first only introduces it."""
    first, _, rest = (text or "").strip().partition("\n")
    return f"{first} {rest.strip().partition(chr(10))[0]}" if first.endswith(":") else first
