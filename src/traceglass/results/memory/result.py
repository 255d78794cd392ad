"""The result of reading a memory snapshot, or the allocations of a run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from traceglass.analysis import memory_rules, rules
from traceglass.analysis.allocations import holders, snapshots
from traceglass.analysis.memory_rules.heap import Heap
from traceglass.analysis.rules import Rule
from traceglass.results.base import Result, table
from traceglass.results.memory import compiled
from traceglass.schema import memory as schema
from traceglass.schema.problems import problem_table
from traceglass.schema.text import one_line
from traceglass.schema.units import counted, size

if TYPE_CHECKING:
    from traceglass.results.trace.result import CompileTrace
    from traceglass.widgets import MemoryExplorer


class Memory(Result["MemoryExplorer"]):
    """What torch allocated, for how long, and at which line.

    It comes from `tg.load` of a snapshot or from `run.memory`, and shows its explorer when it ends
    a cell. The explorer's `selection` holds ids of `allocations`.
    """

    def __init__(self, parsed: schema.Snapshot | schema.MemoryTables) -> None:
        self.parsed = snapshots.tables(parsed) if isinstance(parsed, schema.Snapshot) else parsed

    @property
    def title(self) -> str:
        return self.parsed.title

    @property
    def rules(self) -> Sequence[Rule]:
        return memory_rules.RULES

    @property
    def notes(self) -> list[str]:
        leftovers = self.fullest.leftover_notes() if self.fullest else []
        return [*self.parsed.notes, *compiled.notes(self.parsed), *leftovers]

    @cached_property
    def problems(self) -> pd.DataFrame:
        """What was skipped or repaired."""
        return problem_table(self.parsed.problems)

    @cached_property
    def fullest(self) -> Heap | None:
        """The heap that `peak_bytes`, `holders` and the findings are about, as rules read it."""
        id = schema.fullest(self.parsed.heaps)
        return None if id is None else Heap(self.parsed, id)

    @property
    def peak_bytes(self) -> int:
        """The most that was allocated at once on the fullest device, with what was held before."""
        return self.fullest.peak if self.fullest else 0

    @table(schema.HEAPS)
    def heaps(self) -> pd.DataFrame:
        """One row for each device of each rank, with its own peak."""
        return self.parsed.heaps.copy()

    @table(schema.HOLDERS)
    def holders(self) -> pd.DataFrame:
        """What is alive at the peak, the largest first. Its `bytes` add up to `peak_bytes`."""
        return self._holders.copy()

    @cached_property
    def _holders(self) -> pd.DataFrame:
        return holders.holders(self.fullest.at_peak if self.fullest else self.parsed.allocations)

    @table(schema.LINES)
    def lines(self) -> pd.DataFrame:
        """The holders of each source line, the largest first."""
        return holders.lines(self._holders)

    @table(schema.MODULES)
    def modules(self) -> pd.DataFrame:
        """The holders of each module, the largest first."""
        return holders.modules(self._holders)

    @table(schema.ALLOCATIONS)
    def allocations(self) -> pd.DataFrame:
        """One row for each allocation on any heap, with its lifetime."""
        return self.parsed.allocations.copy(deep=False)

    @table(schema.FRAMES)
    def frames(self) -> pd.DataFrame:
        """The tree of calls that `allocations.stack` points into."""
        return self.parsed.frames.copy(deep=False)

    @table(schema.STEPS)
    def steps(self) -> pd.DataFrame:
        """One row for each step on each heap, in moments."""
        return self.parsed.steps.copy()

    @table(schema.SEGMENTS)
    def segments(self) -> pd.DataFrame:
        """One row for each stretch that the allocator had reserved when the snapshot was taken."""
        return self.parsed.segments.copy()

    @table(schema.BLOCKS)
    def blocks(self) -> pd.DataFrame:
        """One row for each part of a segment that was in use."""
        return self.parsed.blocks.copy()

    @table(schema.FAILURES)
    def failures(self) -> pd.DataFrame:
        """One row for each request that ran out of memory."""
        return self.parsed.failures.copy()

    @table(schema.FINDINGS)
    def findings(self) -> pd.DataFrame:
        """One row for each distinct problem: by severity, then by `gain_bytes`."""
        return schema.FINDINGS.from_rows(rules.run(self.rules, self))

    def with_trace(self, trace: CompileTrace) -> Memory:
        """With what Inductor's code allocated at the model's lines, by the same run's trace."""
        return Memory(compiled.with_trace(self.parsed, trace))

    @property
    def summary(self) -> str:
        parts = [f"peak {size(self.peak_bytes)}", counted(len(self.findings), "finding")]
        if self.parsed.problems:
            parts.append(counted(len(self.parsed.problems), "problem"))
        return f"{one_line(self.title)}: {', '.join(parts)}"
