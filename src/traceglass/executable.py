"""The results of reading a compiled XLA module, and a folder of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from traceglass.analysis.memory.findings import findings
from traceglass.analysis.memory.peak import Account, account
from traceglass.graph import Graph
from traceglass.parsers.xla import DumpReader
from traceglass.result import Result
from traceglass.saving import Saved
from traceglass.schema import PROBLEMS, FormatError, Problem
from traceglass.schema import executable as schema
from traceglass.schema.text import counted, one_line

if TYPE_CHECKING:
    from pandas.api.typing import NAType

    from traceglass.widgets import ExecutableExplorer
    from traceglass.widgets._memory.module_table import ModuleTable

_SIZES = ("argument_bytes", "output_bytes", "alias_bytes", "temp_bytes", "code_bytes")
_PEAK = ("peak_bytes", "peak_method", "peak_step", "host_peak_bytes")
_MEMORY = (*_SIZES, *_PEAK[:3], "reported_peak_bytes", *(f"host_{key}" for key in _SIZES), _PEAK[3])
_FACTS = (
    *("fingerprint", "replicas", "partitions"),
    *("compile_options", "output_memory_kinds", "cost_analysis"),
)


class Executable(Result):
    """A compiled XLA module and the memory that it needs on each device.

    It shows its explorer when it ends a cell. What the source does not give is NA, or `None` for
    a graph, and `unavailable` says why.
    """

    name: str
    fingerprint: str | NAType
    replicas: int | NAType
    partitions: int | NAType
    compile_options: Mapping[str, str] | NAType
    """XLA's options that differ from their defaults."""
    output_memory_kinds: list[str] | NAType
    cost_analysis: Mapping[str, float] | NAType

    def __init__(self, tables: schema.ExecutableTables) -> None:
        self._tables = tables
        self.name = tables.name
        for name in _FACTS:
            setattr(self, name, tables.facts.get(name, pd.NA))

    @cached_property
    def _account(self) -> Account:
        if self._tables.assignment:
            return account(self._tables.assignment)
        empty = schema.BUFFERS.from_rows(), schema.USAGE.from_rows()
        return Account(*empty, {}, self._tables.reasons["buffers"])

    @property
    def memory(self) -> Mapping[str, Any]:
        """Bytes on each device and on the host.

        `peak_bytes` always includes temporaries, and `peak_method` says whether it is a `replay`
        of XLA's heap traces or an `estimate`. `reported_peak_bytes` is JAX's own, which may not.
        """
        known = {**self._tables.reported, **self._account.figures}
        return {key: known.get(key, pd.NA) for key in _MEMORY}

    @cached_property
    def allocations(self) -> pd.DataFrame:
        """One row for each block of memory that the runtime provides."""
        assignment = self._tables.assignment
        return assignment.allocations.copy() if assignment else schema.ALLOCATIONS.from_rows()

    @cached_property
    def buffers(self) -> pd.DataFrame:
        """One row for each value in memory: where it is, when it is alive, and what made it."""
        return self._account.buffers.copy(deep=False)

    @cached_property
    def usage(self) -> pd.DataFrame:
        """One row for each step of the schedule, with the bytes in use."""
        return self._account.usage.copy(deep=False)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The arguments that could be donated, and what holds the most at the peak."""
        if assignment := self._tables.assignment:
            return findings(assignment, self._account)
        return schema.FINDINGS.from_rows()

    @cached_property
    def graph(self) -> Graph | None:
        """The module after optimization, which `buffers.node` points into."""
        return Graph(self._tables.graph) if self._tables.graph else None

    @cached_property
    def unoptimized(self) -> Graph | None:
        """The module before optimization."""
        return Graph(self._tables.unoptimized) if self._tables.unoptimized else None

    @cached_property
    def problems(self) -> pd.DataFrame:
        """What was skipped or repaired."""
        return PROBLEMS.from_rows(problem._asdict() for problem in self._tables.problems)

    @property
    def unavailable(self) -> Mapping[str, str]:
        """For each attribute and each key of `memory` that is unknown, the reason."""
        tables, no_peak = self._tables, self._account.no_peak or ""
        lacking = [name for name in _FACTS if name not in tables.facts]
        lacking += [name for name in ("graph", "unoptimized") if getattr(tables, name) is None]
        lacking += [key for key, value in self.memory.items() if value is pd.NA]
        return {name: tables.reasons.get(name, no_peak) for name in lacking}

    @cached_property
    def explorer(self) -> ExecutableExplorer:
        """The interactive view. Its `selection` holds ids of `buffers`."""
        from traceglass.widgets import ExecutableExplorer

        return ExecutableExplorer(**self._view_arguments())

    def _view_arguments(self) -> dict[str, Any]:
        return {
            "buffers": self._account.buffers,
            "usage": self._account.usage,
            "memory": self.memory,
            "findings": self.findings,
            "graph": self.graph,
            "unoptimized": self.unoptimized,
            "sources": self._tables.graph.sources if self._tables.graph else None,
            "facts": self._tables.facts,
            "unavailable": self.unavailable,
            "problems": self.problems,
            "title": self.name,
        }

    def _to_save(self) -> Saved:
        known = {key: figure for key, figure in self.memory.items() if figure is not pd.NA}
        source = replace(self._tables, assignment=None, reported=known, reasons=self.unavailable)
        own = {"buffers": self._account.buffers, "usage": self._account.usage}
        return Saved(source, self._all_tables() | own)

    def _restore(self, tables: Mapping[str, pd.DataFrame]) -> None:
        super()._restore(tables)
        self._account = Account(tables["buffers"], tables["usage"], {})

    def __repr__(self) -> str:
        parts = [schema.peak_text(self.memory), counted(len(self._account.buffers), "buffer")]
        parts += [counted(len(self._tables.problems), "problem")] * bool(self._tables.problems)
        return f"<Executable {one_line(self.name)}: {', '.join(parts)}>"


class _Survey(NamedTuple):
    modules: pd.DataFrame
    problems: list[Problem]
    readable: dict[int, str]
    """For each id, the stem."""


class Dump(Mapping[str, Executable], Result):
    """The modules of an XLA dump folder by name, each read on first use.

    A name that was compiled more than once is spelt as in its files: `module_0007.jit_step`.
    """

    _save_instead = "each module that you need: `dump[name].save(path)`"

    def __init__(self, reader: DumpReader) -> None:
        self._reader = reader
        self._read: dict[str, Executable] = {}
        if reader.strict:
            list(self.values())

    def __getitem__(self, name: str) -> Executable:
        stem = self._reader.stems.get(name, name)
        if stem not in self._reader.files:
            if several := [key for key in self if key.endswith(f".{name}")]:
                raise KeyError(f"{name} was compiled {len(several)} times; choose from {several}")
            raise KeyError(
                f"no module is named {name!r}; there are {one_line(str(list(self)), 400)}"
            )
        if stem not in self._read:
            self._read[stem] = Executable(self._reader.read(stem))
        return self._read[stem]

    def __contains__(self, name: object) -> bool:
        return name in self._reader.stems or name in self._reader.files

    def __iter__(self) -> Iterator[str]:
        return iter(self._reader.stems)

    def __len__(self) -> int:
        return len(self._reader.stems)

    def _glance(self, stem: str) -> Executable:
        """Not kept: a dump may have hundreds of modules, of which few will be opened."""
        return self._read.get(stem) or Executable(self._reader.read(stem))

    @cached_property
    def _survey(self) -> _Survey:
        """One module that cannot be read does not hide the others."""
        readable: dict[int, str] = {}
        rows, problems = [], list(self._reader.problems)
        for id, (name, stem) in enumerate(self._reader.stems.items()):
            row: dict[str, object] = {}
            try:
                each = self._glance(stem)
            except FormatError as error:
                own = [Problem(stem, None, "unreadable", str(error))]
            else:
                readable[id] = stem
                own, graph = list(each._tables.problems), each._tables.graph
                row = {**each.memory, "instructions": graph and graph.nodes["op"].count()}
            rows.append(row | {"id": id, "name": name, "problems": len(own)})
            problems += own
        return _Survey(schema.MODULES.from_rows(rows), problems, readable)

    @cached_property
    def modules(self) -> pd.DataFrame:
        """One row for each module, in the order in which they were compiled. It reads them all."""
        return self._survey.modules.copy()

    @cached_property
    def problems(self) -> pd.DataFrame:
        """What was skipped or repaired in any module."""
        return PROBLEMS.from_rows(problem._asdict() for problem in self._survey.problems)

    @cached_property
    def explorer(self) -> ModuleTable:
        """The table of modules, from which each opens. Its `selection` holds ids of `modules`."""
        from traceglass.widgets._memory.module_table import ModuleTable

        def arguments(stem: str) -> dict[str, Any]:
            return self._glance(stem)._view_arguments()

        return ModuleTable(
            self._survey.modules,
            problems=self.problems,
            title=self._reader.folder,
            executables={
                id: partial(arguments, stem) for id, stem in self._survey.readable.items()
            },
        )

    def __repr__(self) -> str:
        return f"<Dump {one_line(self._reader.folder)}: {counted(len(self), 'module')}>"
