"""The explorer of an executable."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import pandas as pd

from traceglass.schema import PROBLEMS
from traceglass.schema.executable import FINDINGS
from traceglass.schema.text import counted
from traceglass.widgets._bundle import bundle
from traceglass.widgets._diagnosis import Diagnosis
from traceglass.widgets._drawn_charts import drawn
from traceglass.widgets._embed import Wanted
from traceglass.widgets._graph.source import GraphSource
from traceglass.widgets._memory import chart_specs
from traceglass.widgets._memory.details import details
from traceglass.widgets._memory.module_table import problem_listing
from traceglass.widgets._memory.picture import usage_picture
from traceglass.widgets._preview import Preview
from traceglass.widgets.memory_view import MemoryView


class _Graph(Protocol):
    @property
    def nodes(self) -> pd.DataFrame: ...
    @property
    def edges(self) -> pd.DataFrame: ...
    @property
    def text(self) -> str | None: ...


class ExecutableExplorer(MemoryView):
    """A memory view, with findings, and the graph, HLO and source line behind each buffer.

    `executable.explorer` is one of these, and each argument is the attribute of that name.
    `sources` has the text of each file in `buffers.file`, and `facts` what else to list.
    """

    _viewer = "executable-explorer"

    def __init__(
        self,
        buffers: pd.DataFrame,
        *,
        usage: pd.DataFrame | None = None,
        memory: Mapping[str, Any] | None = None,
        findings: pd.DataFrame | None = None,
        graph: _Graph | None = None,
        unoptimized: _Graph | None = None,
        sources: Mapping[str, str] | None = None,
        facts: Mapping[str, object] | None = None,
        unavailable: Mapping[str, str] | None = None,
        problems: pd.DataFrame | None = None,
        title: str = "Executable",
    ) -> None:
        super().__init__(buffers, usage=usage, memory=memory)
        self._figures = memory or {}
        self._findings = None if findings is None else FINDINGS.conform(findings)
        self._unavailable = unavailable or {}
        self._details = details(self._figures, facts or {}, self._unavailable)
        self._problems = PROBLEMS.from_rows() if problems is None else PROBLEMS.conform(problems)
        self._title = title
        self._graphs = {n: g for n, g in (("after", graph), ("before", unoptimized)) if g}
        texts = {f"file/{name}": text for name, text in (sources or {}).items()}
        self._texts = texts | {name: each.text for name, each in self._graphs.items() if each.text}
        if graph and "text_line" in graph.nodes:
            lines = graph.nodes.set_index("id")["text_line"]
            self._memory.buffers["text_line"] = self._memory.buffers["node"].map(lines)

    def _headline(self) -> list[dict[str, str]]:
        figures = super()._headline()
        if self._findings is not None and (count := (self._findings["severity"] != "info").sum()):
            figures.append({"text": counted(count, "warning"), "tone": "warning"})
        if count := len(self._problems):
            figures.append({"text": f"{counted(count, 'problem')} in the files", "tone": "problem"})
        return figures

    def _overview(self, share: float) -> bytes:
        findings = FINDINGS.from_rows() if self._findings is None else self._findings
        tables = {
            **self._memory.tables(share),
            "findings": findings.drop(columns="compile_ids"),
            "details": self._details,
            "problems": self._problems,
        }
        meta = {
            **self._memory.meta(),
            "title": self._title,
            "headline": self._headline(),
            "noPeak": self._unavailable.get("peak_bytes"),
            "graphs": list(self._graphs),
            "texts": list(self._texts),
        }
        return bundle(tables, meta)

    def _resource(self, key: str) -> bytes:
        kind, _, name = key.partition("/")
        if kind == "text":
            return list(self._texts.values())[int(name)].encode()
        if kind == "graph":
            return GraphSource(self._graphs[name].nodes, self._graphs[name].edges).resource()
        if key == "charts":
            charts = [chart_specs.footprint(self._figures)] if self._figures else []
            return drawn([*charts, chart_specs.peak_by_line(self._memory.buffers)])
        return super()._resource(key)

    def _may_be_source(self, key: str) -> bool:
        return list(self._texts)[int(key.partition("/")[2])] not in self._graphs

    def _wanted(self) -> Iterator[Wanted]:
        texts = {n: Wanted(f"text/{id}", len(t)) for id, (n, t) in enumerate(self._texts.items())}
        yield from (wanted for name, wanted in texts.items() if name not in self._graphs)
        yield Wanted("charts")
        for name, graph in self._graphs.items():
            yield Wanted(f"graph/{name}", len(graph.text or ""))
            yield from [texts[name]] if name in texts else []

    def _preview(self) -> Preview:
        has_findings = self._findings is not None and len(self._findings) > 0
        return Diagnosis(
            self._title,
            self._summary(),
            [self._memory.listing(), problem_listing(self._problems)],
            self._findings if has_findings else None,
            picture=usage_picture(self._memory.usage),
        )
