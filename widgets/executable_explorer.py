"""The explorer of an executable."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from traceglass.widgets._diagnosis import Diagnosis
from traceglass.widgets._embed import Wanted
from traceglass.widgets._headline import Figure
from traceglass.widgets._memory.executable_source import ExecutableSource, Module
from traceglass.widgets._memory.picture import usage_picture
from traceglass.widgets._preview import Preview, problem_listing
from traceglass.widgets._view import View
from traceglass.widgets.memory_view import MemoryView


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
        graph: Module | None = None,
        unoptimized: Module | None = None,
        sources: Mapping[str, str] | None = None,
        facts: Mapping[str, object] | None = None,
        unavailable: Mapping[str, str] | None = None,
        problems: pd.DataFrame | None = None,
        title: str = "Executable",
    ) -> None:
        self._source = ExecutableSource(
            buffers,
            usage=usage,
            memory=memory,
            findings=findings,
            graph=graph,
            unoptimized=unoptimized,
            sources=sources,
            facts=facts,
            unavailable=unavailable,
            problems=problems,
            title=title,
        )
        self._memory = self._source.memory
        View.__init__(self, buffers, self._memory.buffers["id"], None)

    def _headline(self) -> list[Figure]:
        return self._source.headline()

    def _overview(self, share: float) -> bytes:
        return self._source.overview(share)

    def _resource(self, key: str) -> bytes:
        return self._source.resource(key)

    def _may_be_source(self, key: str) -> bool:
        return self._source.may_be_source(key)

    def _wanted(self) -> Iterator[Wanted]:
        return self._source.wanted()

    def _preview(self) -> Preview:
        findings = self._source.findings
        return Diagnosis(
            self._source.title,
            self._summary(),
            [self._memory.listing(), problem_listing(self._source.problems)],
            findings if findings is not None and len(findings) else None,
            picture=usage_picture(self._memory.usage),
        )
