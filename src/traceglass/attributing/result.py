"""The result of `tg.attribute`."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from traceglass.analysis.attribution import tables
from traceglass.attributing.programs import Program
from traceglass.graph import Graph
from traceglass.result import Result
from traceglass.schema import PROBLEMS, Problem
from traceglass.schema.text import counted, duration, one_line

if TYPE_CHECKING:
    from traceglass.widgets import AttributionView


class Attribution(Result):
    """Steady-state time by kernel and by source line. It shows the shaded source in a cell."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._joined = program.join()
        self._tables = tables.tables(self._joined)
        self._title = program.profile._title

    @property
    def lines(self) -> pd.DataFrame:
        """One row for each source line, the costliest first. A fused kernel is split evenly."""
        return self._tables.lines

    @property
    def kernels(self) -> pd.DataFrame:
        """One row for each kernel call site that ran, the costliest first."""
        return self._tables.kernels

    @property
    def sources(self) -> pd.DataFrame:
        """One row for each kernel and each of its source lines."""
        return self._tables.sources

    @property
    def spans(self) -> pd.DataFrame:
        """One row for each span of the profile that is a kernel's time."""
        return self._tables.spans

    @property
    def unattributed(self) -> pd.DataFrame:
        """Steady-state time that has no line, by reason and name."""
        return self._tables.unattributed

    @cached_property
    def totals(self) -> dict[str, int]:
        """`attributed_ns`, `unattributed_ns`, `warmup_ns` and `compile_ns`. None overlap."""
        work = self._joined.work
        return {
            "attributed_ns": int(self.lines["duration_ns"].sum()),
            "unattributed_ns": int(self.unattributed["duration_ns"].sum()),
            "warmup_ns": int(work.loc[work["warmup"], "duration_ns"].sum()),
            "compile_ns": self._joined.compile_ns,
        }

    @property
    def share(self) -> float | None:
        """How much of the steady-state time inside compiled graphs has a line, from 0 to 1."""
        work, lost = self._joined.work, self.unattributed
        inside = int(work.loc[work["compiled"] & ~work["warmup"], "duration_ns"].sum())
        return 1 - int(lost.loc[lost["compiled"], "duration_ns"].sum()) / inside if inside else None

    @cached_property
    def problems(self) -> pd.DataFrame:
        """Reasons for doubt: different runs, stale lines, a model that ran only once."""
        problems = list(self._joined.problems)
        for name, table in self._program.damage().items():
            if count := len(table):
                file, first = table[["file", "message"]].iloc[0]
                message = (
                    f"The {name} has {counted(count, 'problem')}, so time or lines may be missing. "
                    f"The first: {first}"
                )
                problems.append(Problem(file, None, "damaged-input", message))
        if self._joined.work.empty:
            message = "The profile has no kernel or op of this program. Is it of the same run?"
            problems.append(Problem(self._title, None, "nothing-ran", message))
        return PROBLEMS.from_rows(problem._asdict() for problem in problems)

    def graph(self, kernel: int | None = None) -> Graph:
        """The graph that a kernel is in, by default the costliest, with `duration_ns` on its nodes.

        Args:
            kernel: An `id` of `kernels`.
        """
        keys = self._graph_keys.dropna()
        if (len(keys) == 0) if kernel is None else (kernel not in keys.index):
            raise LookupError("no such kernel came from a graph that the trace holds")
        return self._timed_graph(int(keys.iloc[0] if kernel is None else keys[kernel]))

    @cached_property
    def _graph_keys(self) -> pd.Series:
        return self._program.graph_keys(self.kernels.set_index("id")["site"])

    def _timed_graph(self, key: int) -> Graph:
        graph = self._program.graph(key)
        keys = self._graph_keys
        own = self.kernels[self.kernels["id"].isin(keys.index[keys == key])]
        parts = own[["id", "nodes", "duration_ns"]].explode("nodes", ignore_index=True).dropna()
        times = tables.split_evenly(parts["duration_ns"], parts["id"]).groupby(parts["nodes"]).sum()
        names = graph.nodes["name"]
        # Subgraphs reuse names, and the main graph's come first.
        timed = names.where(~names.duplicated()).map(times).astype("Int64")
        return Graph(replace(graph._tables, nodes=graph.nodes.assign(duration_ns=timed)))

    def _steady_spans(self) -> pd.DataFrame:
        """From the first steady-state kernel on: a compile would fill the timeline."""
        spans, work = self._program.running(), self._joined.work
        starts = spans.loc[spans["id"].isin(work.loc[~work["warmup"], "span"]), "start_ns"]
        is_late = spans["start_ns"] + spans["duration_ns"] >= starts.min()
        steady: pd.DataFrame = spans[is_late & (spans["role"] != "profiler")]
        return steady

    @cached_property
    def explorer(self) -> AttributionView:
        """The interactive view. Its `selection` holds ids of `kernels`."""
        from traceglass.widgets import AttributionView

        def graph(key: int) -> tuple[pd.DataFrame, pd.DataFrame]:
            timed = self._timed_graph(key)
            return timed.nodes, timed.edges

        program, keys = self._program, self._graph_keys
        kernels = self.kernels.assign(
            graph=keys.array, source=program.code(self.kernels["site"]).array
        )
        return AttributionView(
            kernels,
            self.sources,
            self.lines,
            unattributed=self.unattributed,
            problems=self.problems,
            totals=self.totals,
            marks=program.marks(),
            texts=program.texts(),
            graphs={int(key): partial(graph, int(key)) for key in keys.dropna().unique()},
            spans=self._steady_spans(),
            span_kernels=self.spans,
            detail=program.profile.detail,
            title=self._title,
        )

    def __repr__(self) -> str:
        totals = self.totals
        text = f"{duration(totals['attributed_ns'])} on {counted(len(self.lines), 'line')}"
        text += f", {duration(totals['unattributed_ns'])} unattributed"
        if len(self.lines):
            text += f"; most at {one_line(self.lines['file'][0])}:{self.lines['line'][0]}"
        return f"<Attribution {text}>"
