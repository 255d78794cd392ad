"""What the rules are given, and how they estimate a saving."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from traceglass.analysis.allocations import frames, lifetimes
from traceglass.analysis.profile.arrays import Ints
from traceglass.analysis.rows import Row, records
from traceglass.schema.memory import PLACE, MemoryTables
from traceglass.schema.text import one_line
from traceglass.schema.units import size

MIB = 2**20
TAGS = ("memory",)
_MOST_LINES = 5
_LEFTOVER_SHARE = 0.25


@dataclass
class Heap:
    """One device of one rank."""

    tables: MemoryTables
    id: int

    @cached_property
    def row(self) -> Row:
        return records(self.tables.heaps.iloc[[self.id]])[0]

    @cached_property
    def allocations(self) -> pd.DataFrame:
        every = self.tables.allocations
        return every if len(self.tables.heaps) == 1 else every[every["heap"] == self.id]

    @cached_property
    def steps(self) -> pd.DataFrame:
        return self.tables.steps[self.tables.steps["heap"] == self.id]

    @property
    def peak(self) -> int:
        return int(self.row["peak_bytes"])

    @cached_property
    def at_peak(self) -> pd.DataFrame:
        return lifetimes.alive(self.allocations, self.row["peak_moment"])

    @cached_property
    def total(self) -> Ints:
        return self.usage(self.allocations)

    @property
    def has_failed(self) -> bool:
        return bool((self.tables.failures["heap"] == self.id).any())

    def usage(self, rows: pd.DataFrame) -> Ints:
        return lifetimes.usage(rows, self.row["moments"])

    def gain(self, saved: Ints) -> int:
        """How far the peak falls if this much is saved at each moment. Another may take over."""
        return max(self.peak - int(np.max(self.total - saved)), 0)

    def leftover_notes(self, peak: str = "peak") -> list[str]:
        """A cell that is run again starts with what its last run kept, which can hide a fix."""
        rows = self.allocations
        gain = self.gain(self.usage(rows[(rows["start"] == 0) & rows["freed"]]))
        if gain <= _LEFTOVER_SHARE * self.peak:
            return []
        return [
            f"The {peak} includes older tensors that were released during the recording. Without "
            f"them it is {size(self.peak - gain)}. If an earlier run left them, record again."
        ]

    def path(self, stack: int | None) -> list[Row]:
        return frames.path_of(self.tables.frames, stack)

    def at(self, moment: int) -> dict[str, Any]:
        """The fields of a finding that point into the view."""
        return {"heap": self.id, "moment": int(moment)}


class Tables(Protocol):
    """Such as a `Memory`."""

    @property
    def parsed(self) -> MemoryTables: ...
    @property
    def fullest(self) -> Heap | None: ...


def no_history(tables: Tables) -> str | None:
    heap = tables.fullest
    return "no allocation was recorded" if not heap or heap.row["history"] == "empty" else None


def largest(rows: pd.DataFrame) -> Row:
    return records(rows.iloc[[int(rows["bytes"].argmax())]])[0]


def place(row: Row) -> Row:
    return {name: row[name] for name in PLACE}


def where(row: Row) -> str:
    """`train.py:25`, as code."""
    if not row.get("file"):
        return "an unknown line"
    name = row["file"].replace("\\", "/").rpartition("/")[2]
    return f"`{one_line(name, 60)}:{row['line']}`"


def described(row: Row) -> str:
    """Its size, and its type where that is known."""
    kind = f"{row['dtype'] or ''}{row['shape'] or ''}"
    return f"{size(row['bytes'])} ({one_line(kind, 60)})" if row["shape"] else size(row["bytes"])


def by_line(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each of the few lines with the most bytes, in that order."""
    groups = rows.groupby(["file", "line"], observed=True, dropna=False, sort=False)
    number = groups.ngroup().to_numpy()
    totals = np.bincount(number, rows["bytes"].to_numpy()) if len(rows) else np.zeros(0)
    return [rows[number == n] for n in np.argsort(-totals, kind="stable")[:_MOST_LINES]]
