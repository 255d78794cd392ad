"""Which row of one run is which row of another, when ids and line numbers mean nothing."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from traceglass.analysis.rows import Row
from traceglass.schema import Table

Key = Callable[[Row], Hashable]

_CELL = re.compile(r"In ?\[\d+\]|<ipython-input-|ipykernel_\d+[/\\]|__marimo__cell")


class Pair(NamedTuple):
    """One thing in both runs. The side that lacks it is empty."""

    before: Row
    after: Row

    @property
    def latest(self) -> Row:
        return self.after or self.before

    def both(self, *names: str) -> Row:
        sides = self._asdict().items()
        return {f"{side}_{name}": row.get(name) for side, row in sides for name in names}

    def differing(self, *names: str) -> list[str]:
        """Of these columns, those known on both sides and unequal."""
        values = ((name, self.before.get(name), self.after.get(name)) for name in names)
        return [name for name, a, b in values if a is not None and b is not None and a != b]

    def verdict(self, differences: Sequence[str]) -> Row:
        """The columns `change` and `what`."""
        if not (self.before and self.after):
            return {"change": "added" if self.after else "removed"}
        if differences:
            return {"change": "changed", "what": ", ".join(differences)}
        return {"change": "same"}


def by(*names: str) -> Key:
    return lambda row: tuple(row.get(name) for name in names)


def pair(before: Sequence[Row], after: Sequence[Row], keys: Iterable[Key]) -> list[Pair]:
    """Each key, strictest first, pairs what is still single: in order, where several share it.

    A key of `None` pairs nothing. The result is in the order of `after`, and then what is gone.
    """
    single, partners = dict(enumerate(before)), dict[int, Row]()
    for key in keys:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for position, row in single.items():
            if (value := key(row)) is not None:
                waiting[value].append(position)
        for position, row in enumerate(after):
            if position not in partners and (queue := waiting.get(key(row))):
                partners[position] = single.pop(queue.popleft())
    kept = [Pair(partners.get(position, {}), row) for position, row in enumerate(after)]
    return kept + [Pair(row, {}) for row in single.values()]


def add_homes(before: Sequence[Row], after: Sequence[Row]) -> None:
    """Give each row a `home`: its file's bare name, which outlives a move to another folder.

    Notebook cells all have the home `""`, as have files that only one side knows, such as one
    that was renamed.
    """
    shared = set(map(bare_name, before)) & set(map(bare_name, after))
    for row in (*before, *after):
        row["home"] = home if (home := bare_name(row)) in shared else ""


def bare_name(row: Row) -> str:
    file = row.get("file") or ""
    return "" if _CELL.search(file) else re.split(r"[/\\]", file)[-1]


def delta(before: Any, after: Any) -> int | None:
    return None if pd.isna(before) or pd.isna(after) else int(after) - int(before)


def numbered(table: Table, rows: Iterable[Row]) -> pd.DataFrame:
    return table.from_rows({**row, "id": id} for id, row in enumerate(rows))
