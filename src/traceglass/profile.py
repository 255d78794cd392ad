"""The result of reading a profile."""

from __future__ import annotations

import operator
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from traceglass.analysis.profile import (
    allocators,
    device,
    findings,
    flows,
    instructions,
    launches,
    nesting,
    ops,
    throughput,
)
from traceglass.analysis.profile.compiling import compile_time, in_compile
from traceglass.exporting import chrome, tensorboard, torsh
from traceglass.result import Result
from traceglass.saving import Saved
from traceglass.schema import PROBLEMS, Detail, Table
from traceglass.schema import profile as schema
from traceglass.schema.text import counted, duration, files_title, one_line

if TYPE_CHECKING:
    from traceglass.widgets import ProfileExplorer


class Profile(Result):
    """Where time and memory went, as dataframes that are built on first use.

    It comes from `tg.load`, `tg.capture(profile=True)` or `trace.profile`, and shows its explorer
    when it ends a cell. Times are integer nanoseconds on each file's own clock.
    """

    def __init__(self, reader: schema.ProfileReader, *, title: str | None = None) -> None:
        self._reader = reader
        files = [each["file"] for each in reader.metadata]
        self._title = title or files_title(files, "file")

    def _recorded(self, table: Table) -> pd.DataFrame:
        if (frame := self._reader.table(table.name)) is None:
            return table.from_rows()
        return schema.as_recorded(table, {str(name): each for name, each in frame.items()})

    @cached_property
    def spans(self) -> pd.DataFrame:
        """One row for each thing that took time, with its parent, depth and self time."""
        return self._spans.copy(deep=False)

    @cached_property
    def _spans(self) -> pd.DataFrame:
        """Analysis finds a span by position, so it reads a frame that no user can sort in place."""
        return nesting.nest(self._unnested)

    @property
    def _unnested(self) -> pd.DataFrame:
        spans = self._reader.table("spans")
        return schema.SPANS.from_rows() if spans is None else spans

    @cached_property
    def instants(self) -> pd.DataFrame:
        """One row for each event without a duration, allocations aside."""
        return self._recorded(schema.INSTANTS)

    @cached_property
    def counters(self) -> pd.DataFrame:
        """One row for each sample of each counter."""
        return self._recorded(schema.COUNTERS)

    @cached_property
    def allocations(self) -> pd.DataFrame:
        """One row for each allocation, or with negative `bytes` each release."""
        return self._recorded(schema.ALLOCATIONS)

    @cached_property
    def allocators(self) -> pd.DataFrame:
        """One row for each allocator, in each iteration of a block: what it handed out."""
        return allocators.allocators(self.allocations)

    @cached_property
    def histograms(self) -> pd.DataFrame:
        """One row for each bin of the histograms of durations that the file holds."""
        return self._recorded(schema.HISTOGRAMS)

    @cached_property
    def outputs(self) -> pd.DataFrame:
        """One row for each value that an instruction logged, with its type and shape."""
        return self._recorded(schema.OUTPUTS)

    @cached_property
    def flows(self) -> pd.DataFrame:
        """One row for each arrow: from a launch to its kernel, or a forward op to its backward."""
        return flows.flows(self._recorded(schema.FLOW_POINTS), self._spans)

    @cached_property
    def ops(self) -> pd.DataFrame:
        """One row for each name: count, times, percentiles and rates. Most self time first."""
        return ops.ops(self._spans, self.device_times)

    @cached_property
    def ops_by_shape(self) -> pd.DataFrame:
        """Like `ops`, with a row for each name and set of input shapes."""
        return ops.ops(self._spans, self.device_times, by_shape=True)

    @cached_property
    def throughput(self) -> pd.DataFrame:
        """One row for each span with FLOPs or bytes: GFLOP/s, GB/s and FLOPs for each byte."""
        return throughput.throughput(self._spans, self.device_times)

    @cached_property
    def instructions(self) -> pd.DataFrame:
        """One row for each event of each instruction, with its statistics across iterations."""
        return instructions.instructions(self._spans)

    @cached_property
    def overhead(self) -> pd.DataFrame:
        """One row for each inference: time in kernels, in delegates, and in the framework."""
        return instructions.overhead(self._spans)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """One row for each `ProfilerStep`, or inference, of each rank."""
        return launches.steps(self._spans, self.launches)

    @cached_property
    def launches(self) -> pd.DataFrame:
        """One row for each kernel or copy: who launched it, and how long it then waited."""
        return launches.launches(self._spans)

    @cached_property
    def device_times(self) -> pd.DataFrame:
        """One row for each host span that launched device work, with the time that work took."""
        return launches.device_times(self._spans, self.launches)

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """One row for each rank that used a device: idle, compute, communication and copies."""
        return device.breakdown(self._spans)

    @cached_property
    def idle_gaps(self) -> pd.DataFrame:
        """One row for each gap in a rank's device activity, with what the host was doing."""
        return device.idle_gaps(self._spans, self.launches)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """One row for each distinct problem, worst first, with advice."""
        tables = (self._spans, self.steps, self.launches, self.breakdown, self.idle_gaps)
        frames = self._recorded(schema.FRAMES).drop_duplicates("name")
        return findings.findings(findings.Evidence(*tables, frames))

    @property
    def problems(self) -> pd.DataFrame:
        """What was skipped or repaired."""
        return self._recorded(PROBLEMS)

    @property
    def notes(self) -> list[str]:
        """What to know before trusting its times, such as a unit that had to be assumed."""
        notes = list(self._reader.notes)
        if compiling := compile_time(self._spans):
            notes.append(
                f"{duration(compiling)} of this is torch.compile at work. The view's ops leave it "
                "out, and `profile.ops` includes it."
            )
        return notes

    @property
    def metadata(self) -> list[dict[str, Any]]:
        """For each file, its keys beside the events, such as `baseTimeNanoseconds`."""
        return self._reader.metadata

    @property
    def detail(self) -> Detail:
        """Lets a widget that is built from your own frames show args."""
        return self._reader

    def args(self, id: int) -> dict[str, Any]:
        """Everything that the profiler recorded about a row of `spans` or `instants`."""
        rows = self._reader.rows("args", operator.index(id))
        return dict(zip(rows["name"], rows["value"], strict=True))

    def to_chrome(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write a Chrome trace for Perfetto, gzipped if the name ends in `.gz`. Returns its path.

        Raises:
            FileExistsError: The file exists, and `overwrite` is not set.
        """
        tables = (self._spans, self.instants, self.counters, self.allocations, self.flows)
        return chrome.write(Path(path), chrome.Tables(*tables), self.detail, overwrite)

    def to_tensorboard(
        self, logdir: str | os.PathLike[str], *, overwrite: bool = False
    ) -> list[Path]:
        """Write scalars and duration histograms as event files, one for each rank and run.

        It needs the `tensorboard` extra, and returns the files' paths.

        Raises:
            FileExistsError: An earlier export is in the folder, and `overwrite` is not set.
        """
        return tensorboard.write(
            Path(logdir), self._spans, self.throughput, self.histograms, overwrite
        )

    def to_torsh(self, base: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write torsh's `<base>_scalars.log` and `<base>_histograms.log`. Returns their paths.

        Raises:
            FileExistsError: Either file exists, and `overwrite` is not set.
        """
        return torsh.write(Path(base), self._spans, self.histograms, overwrite)

    @cached_property
    def explorer(self) -> ProfileExplorer:
        """The interactive view. Its `selection` holds ids of `spans`."""
        from traceglass.widgets import ProfileExplorer

        compiling = in_compile(self._spans)
        running = (
            ops.ops(self._spans, self.device_times, without=compiling)
            if compiling.any()
            else self.ops
        )
        return ProfileExplorer(
            self._spans,
            ops=running,
            findings=self.findings,
            launches=self.launches,
            breakdown=self.breakdown,
            steps=self.steps,
            instants=self.instants,
            counters=self.counters,
            allocations=self.allocations,
            flows=self.flows,
            instructions=self.instructions,
            overhead=self.overhead,
            allocators=self.allocators,
            throughput=self.throughput,
            histograms=self.histograms,
            problems=self.problems,
            notes=self.notes,
            detail=self.detail,
            title=self._title,
        )

    def _to_save(self) -> Saved:
        tables = self._all_tables() | {"spans": self._spans}
        return Saved(self._reader, tables, {"title": self._title})

    def _restore(self, tables: Mapping[str, pd.DataFrame]) -> None:
        super()._restore(tables)
        self._spans = tables["spans"]

    def __repr__(self) -> str:
        spans = self._unnested
        parts = [counted(len(spans), "span")]
        if (length := schema.extent(spans)) is not None:
            parts[0] += f" over {duration(length)}"
        counts = {
            "histogram": len(self.histograms.drop_duplicates(["rank", "run", "category", "name"])),
            "rank": len({each["rank"] for each in self.metadata}),
            "problem": len(self.problems),
        }
        parts += [counted(n, noun) for noun, n in counts.items() if n > (noun == "rank")]
        return f"<Profile {one_line(self._title)}: {', '.join(parts)}>"
