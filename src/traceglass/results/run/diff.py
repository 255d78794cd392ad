"""Two runs compared."""

from functools import cached_property
from typing import Any

import pandas as pd

from traceglass.analysis.diff import lines, timing
from traceglass.analysis.diff.findings import findings, of_trace
from traceglass.analysis.diff.totals import Figures
from traceglass.analysis.diff.totals import of_trace as trace_figures
from traceglass.results.base import Result, table
from traceglass.results.diff.result import Diff
from traceglass.results.memory.diff import MemoryDiff
from traceglass.results.run.result import Run
from traceglass.results.trace.diff import TraceDiff
from traceglass.schema import diff as schema
from traceglass.schema.findings import tagged


def diff(before: Run, after: Run) -> Result[Any]:
    """Unless both were profiled, only their memory or their traces can be compared."""
    if before.profile is not None and after.profile is not None:
        return RunDiff(before, after)
    if before.memory is not None and after.memory is not None:
        return MemoryDiff(before.memory, after.memory)
    if before.torch_trace is None or after.torch_trace is None:
        raise TypeError("tg.diff takes two runs that both have a profile, or both a trace of torch")
    return TraceDiff(before.torch_trace, after.torch_trace)


class RunDiff(Diff[Run]):
    """The time of a step, and the lines and findings that moved. It has its traces' diff too."""

    @property
    def compared(self) -> dict[str, pd.DataFrame]:
        names = ["lines", "findings", *(["compiles", "artifacts"] if len(self.compiles) else [])]
        names += ["holders"] * bool(len(self.holders))
        return {name: getattr(self, name) for name in names}

    @table(schema.LINES)
    def lines(self) -> pd.DataFrame:
        """One row for each line, with its time in a typical step. The largest change first."""
        return lines.lines(self.before.lines, self.after.lines, self.step_change != "unknown")

    @table(schema.FINDINGS)
    def findings(self) -> pd.DataFrame:
        """One row for each finding: `new`, `worse`, `fixed`, `better` or the `same`."""
        return findings(*map(_comparable, self._sides.values()))

    @table(schema.HOLDERS)
    def holders(self) -> pd.DataFrame:
        """As in the diff of their memory."""
        return self._memory.holders if self._memory else schema.HOLDERS.from_rows()

    @table(schema.COMPILES)
    def compiles(self) -> pd.DataFrame:
        """As in the diff of their traces."""
        return self._traces.compiles if self._traces else schema.COMPILES.from_rows()

    @table(schema.ARTIFACTS)
    def artifacts(self) -> pd.DataFrame:
        """As in the diff of their traces."""
        return self._traces.artifacts if self._traces else schema.ARTIFACTS.from_rows()

    def text(self, id: int) -> str:
        """A row of `artifacts` as a unified diff."""
        if self._traces is None:
            raise KeyError(f"no row has the id {id}: one of these runs has no trace")
        return self._traces.text(id)

    @cached_property
    def step_change(self) -> timing.Change:
        """`faster`, `slower`, the `same` within the noise, or `unknown` with too few steps."""
        return timing.change(steady_times(self.before), steady_times(self.after))

    @property
    def changed(self) -> bool:
        return self.step_change in ("faster", "slower") or super().changed

    @property
    def lead(self) -> str:
        before, after = self.before.step_ns or 0, self.after.step_ns or 0
        return timing.step_sentence(before, after, self.step_change)

    @property
    def notes(self) -> list[str]:
        notes = self._traces.notes if self._traces and len(self.compiles) else super().notes
        return notes + (self._memory.peak_notes if self._memory else [])

    def view_arguments(self) -> dict[str, Any]:
        return self._traces.view_arguments() if self._traces else {}

    @cached_property
    def _traces(self) -> TraceDiff | None:
        before, after = self.before.torch_trace, self.after.torch_trace
        return TraceDiff(before, after) if before and after else None

    @cached_property
    def _memory(self) -> MemoryDiff | None:
        before, after = self.before.memory, self.after.memory
        return MemoryDiff(before, after) if before and after else None

    def _figures(self, side: Run) -> Figures:
        assert side.account
        phases = side.account.usual.groupby("phase", observed=False)["duration_ns"].sum()
        figures = {"step_ns": side.step_ns, **{f"{k}_ns": round(ns) for k, ns in phases.items()}}
        figures["peak_bytes"] = side.memory.peak_bytes if side.memory else None
        if self._traces and side.torch_trace:
            return figures | dict(
                trace_figures(side.torch_trace.compiles, side.torch_trace.graph_breaks)
            )
        return figures


def steady_times(run: Run) -> pd.Series:
    assert run.account
    return run.account.steps.loc[~run.account.steps["warmup"], "duration_ns"]


def _comparable(run: Run) -> pd.DataFrame:
    """Mere information about time comes and goes with the noise, and so does a count of stalls."""
    rows = run.findings
    is_timed = tagged(rows, "time")
    rows = rows.assign(count=rows["count"].where(~is_timed, 1))
    rows = rows[~(is_timed & (rows["severity"] == "info"))]
    return rows if run.torch_trace is None else of_trace(rows, run.torch_trace.compiles)
