"""The result of reading a TORCH_TRACE log."""

from __future__ import annotations

import operator
from collections.abc import Collection
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from traceglass.analysis import trace_rules
from traceglass.analysis.expressions import expressions
from traceglass.analysis.failures import failures
from traceglass.analysis.history import recompile_history
from traceglass.analysis.ranks import sequences
from traceglass.analysis.ranks.divergence import divergence, rank_checks
from traceglass.analysis.ranks.groups import rank_groups, telling_ranks
from traceglass.analysis.ranks.parity import collective_parity
from traceglass.analysis.ranks.runtimes import graph_runtimes
from traceglass.graph import Graph
from traceglass.lowering import Lowering
from traceglass.parsers import Options, chrome
from traceglass.parsers.torch_trace import TraceReader
from traceglass.parsers.torch_trace.lowered.reader import Owner
from traceglass.profile import Profile
from traceglass.result import Result
from traceglass.saving import Saved
from traceglass.schema import Detail
from traceglass.schema.text import counted, files_title, one_line
from traceglass.schema.trace import CHECK, EXPRESSIONS

if TYPE_CHECKING:
    from traceglass.widgets import CompileExplorer


class CompileTrace(Result):
    """What the compiler did, as dataframes that are built on first use.

    It comes from `tg.load` or `tg.capture`, and shows its explorer when it ends a cell. Payloads
    stay in the log until `text` asks for them.
    """

    def __init__(
        self, reader: TraceReader, *, title: str | None = None, note: str | None = None
    ) -> None:
        self._reader = reader
        files = reader.files
        self._title = title or files_title(files, "log")
        self._note = note

    @cached_property
    def findings(self) -> pd.DataFrame:
        """One row for each distinct problem: the most severe first, then the most costly."""
        return trace_rules.findings(self)

    @cached_property
    def events(self) -> pd.DataFrame:
        """One row for each log record."""
        return self._reader.table("events")

    @cached_property
    def compiles(self) -> pd.DataFrame:
        """One row for each compile id of each run, with its attempts folded."""
        return self._reader.table("compiles")

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row for each metric that torch logged: forward, backward and at run time."""
        return self._reader.table("metrics")

    @cached_property
    def graph_breaks(self) -> pd.DataFrame:
        """One row for each graph break, at the user's innermost line."""
        return self._reader.table("graph_breaks")

    @cached_property
    def break_stacks(self) -> pd.DataFrame:
        """One row for each frame of the user's stack at a graph break."""
        return self._reader.table("break_stacks")

    @cached_property
    def recompiles(self) -> pd.DataFrame:
        """One row for each failed guard of a recompile, the one nearest to matching first."""
        return self._reader.table("recompiles")

    @cached_property
    def failures(self) -> pd.DataFrame:
        """Errors, breaks, recompiles and restarts, with repeats at one place folded."""
        return failures(self.compiles, self.graph_breaks, self.recompiles)

    @cached_property
    def stacks(self) -> pd.DataFrame:
        """One row for each frame of a compile's start stack, or of one outside any compile."""
        return self._reader.table("stacks")

    @cached_property
    def guards(self) -> pd.DataFrame:
        """One row for each node of a compile's guard tree."""
        return self._reader.table("guards")

    @cached_property
    def symbols(self) -> pd.DataFrame:
        """One row for each creation of, guard on or specialization of a symbolic size."""
        return self._reader.table("symbols")

    @cached_property
    def tensors(self) -> pd.DataFrame:
        """One row for each input tensor of each attempt."""
        return self._reader.table("tensors")

    @cached_property
    def artifacts(self) -> pd.DataFrame:
        """One row for each graph, generated file and other text, in pipeline order."""
        return self._reader.table("artifacts")

    @cached_property
    def links(self) -> pd.DataFrame:
        """One row for each URL that torch logged."""
        return self._reader.table("links")

    @cached_property
    def fake_kernels(self) -> pd.DataFrame:
        """One row for each op whose fake kernel export found missing or mismatched."""
        return self._reader.table("fake_kernels")

    @cached_property
    def recompile_history(self) -> pd.DataFrame:
        """One row for each compile of a function that recompiled, with what changed."""
        return recompile_history(self.compiles, self.recompiles)

    @cached_property
    def specializations(self) -> pd.DataFrame:
        """One row for each dynamic value that a line fixed to a constant."""
        return self._reader.table("specializations")

    @cached_property
    def caches(self) -> pd.DataFrame:
        """One row for each hit, miss or bypass of a compile cache."""
        return self._reader.table("caches")

    @cached_property
    def export_guards(self) -> pd.DataFrame:
        """One row for each guard that torch.export explained."""
        return self._reader.table("export_guards")

    @cached_property
    def export_stacks(self) -> pd.DataFrame:
        """One row for each frame of an export guard's two stacks."""
        return self._reader.table("export_stacks")

    @cached_property
    def expressions(self) -> pd.DataFrame:
        """One row for each node of the expression behind an export guard."""
        guards = self.export_guards
        return expressions(guards, self.symbols) if len(guards) else EXPRESSIONS.from_rows()

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """One row for each rank, with the group of those that did the same."""
        return rank_groups(self._reader.ranks, self.compiles, self.divergence, self.graph_estimates)

    @cached_property
    def divergence(self) -> pd.DataFrame:
        """One row for each group of agreeing ranks, for each check on which ranks differ."""
        return divergence(self._sequences)

    @cached_property
    def rank_checks(self) -> pd.DataFrame:
        """One row for each check across ranks: `agree`, `differ` or `not checked`."""
        return rank_checks(self._reader.ranks, self._sequences, self.divergence)

    @cached_property
    def collective_schedules(self) -> pd.DataFrame:
        """One row for each graph whose collectives Inductor listed."""
        return self._reader.table("collective_schedules")

    @cached_property
    def collective_calls(self) -> pd.DataFrame:
        """One row for each generated file, with the collectives that it calls."""
        return self._reader.table("collective_calls")

    @cached_property
    def collective_parity(self) -> pd.DataFrame:
        """One row for each compile with collectives: its schedule against its code."""
        return collective_parity(self.collective_schedules, self.collective_calls)

    @cached_property
    def executions(self) -> pd.DataFrame:
        """One row for each recorded order in which graphs ran."""
        return self._reader.table("executions")

    @cached_property
    def graph_estimates(self) -> pd.DataFrame:
        """One row for each graph on each rank, with Inductor's estimate of its runtime."""
        return self._reader.table("graph_estimates")

    @cached_property
    def graph_runtimes(self) -> pd.DataFrame:
        """One row for each graph, with its fastest and slowest rank by that estimate."""
        return graph_runtimes(self.graph_estimates)

    @cached_property
    def op_runtimes(self) -> pd.DataFrame:
        """One row for each op's estimated runtime, laid end to end for each rank."""
        return self._reader.table("op_runtimes")

    @cached_property
    def kernels(self) -> pd.DataFrame:
        """One row for each place where Inductor's code calls a Triton, C++ or extern kernel."""
        return self._reader.lowered.kernels()

    @cached_property
    def kernel_sources(self) -> pd.DataFrame:
        """One row for each kernel call and each source line that is fused in it."""
        return self._reader.lowered.kernel_sources()

    def graph(
        self,
        compile_id: str | None,
        stage: str,
        *,
        rank: int | None = None,
        run: int | None = None,
        direction: str = "forward",
        artifact: int | None = None,
    ) -> Graph:
        """The graph of one compile at one stage.

        Args:
            compile_id: Such as `"0/0"`. Export and AOTInductor have none: pass `None`.
            stage: `dynamo`, `pre_grad`, `joint`, `forward`, `backward`, `inference`, `post_grad`,
                `compiled_autograd` or `exported`.
            rank, run: Which compile, where several have this id.
            direction: Which `post_grad` graph: `forward` or `backward`.
            artifact: Which graph, by its id in `artifacts`, where DDP has split a compile.

        Raises:
            LookupError: None or several match. It lists the candidates.
        """
        return Graph(self._reader.lowered.graph(compile_id, stage, rank, run, direction, artifact))

    def lowering(
        self, compile_id: str | None, *, rank: int | None = None, run: int | None = None
    ) -> Lowering:
        """Every graph of one compile and its generated code, linked to each other and to source."""
        return self._lowering(self._reader.lowered.find(compile_id, rank, run))

    def _lowering(self, owner: Owner) -> Lowering:
        title = " of ".join(filter(None, (owner.compile_id, self._title)))
        return Lowering(self._reader.lowered.stages(owner), title=title)

    def _lowering_arguments(self, owner: Owner) -> dict[str, Any]:
        return self._lowering(owner)._view_arguments()

    @cached_property
    def _sequences(self) -> dict[str, sequences.Sequences]:
        ranks = self._reader.ranks
        if len(ranks) < 2:
            return {check: {} for check in CHECK.categories}
        caches = self.caches
        collectives = sequences.collectives(
            ranks, self.collective_schedules, self.collective_calls, caches
        )
        return {
            "compile_ids": sequences.compile_ids(ranks, self.compiles),
            "cache": sequences.cache(ranks, caches),
            "collectives": collectives,
            "tensor_meta": sequences.tensor_meta(self.graph_estimates, caches),
            "execution_order": sequences.execution_order(
                self.executions, self.compiles, collectives
            ),
        }

    @property
    def problems(self) -> pd.DataFrame:
        """What was skipped or repaired. Damage inside a payload joins once a table has read it."""
        return self._reader.table("problems")

    @property
    def detail(self) -> Detail:
        """Lets a widget that is built from your own frames open artifacts and sources."""
        return self._reader

    def text(self, id: int) -> str:
        """The text of a row of `artifacts`, or the payload of a row of `events`."""
        return self._reader.text(operator.index(id))

    def envelope(self, id: int) -> dict[str, Any]:
        """The JSON of a row of `events`, with every field that torch wrote."""
        return self._reader.envelope(operator.index(id))

    @cached_property
    def profile(self) -> Profile:
        """The compiler's own phases, such as tracing, passes and code generation, along time."""
        return self._phases(None)

    def _phases(self, ranks: Collection[int] | None) -> Profile:
        reader = chrome.read(self._reader.chrome_traces(ranks), Options())
        phases = Profile(reader, title=f"Compile phases of {self._title}")
        self._reader.note_phases(phases.problems)
        return phases

    @cached_property
    def explorer(self) -> CompileExplorer:
        """The interactive view. Its `selection` holds ids of `compiles`."""
        from traceglass.widgets import CompileExplorer

        # Of a large job, the longest tables are built only for ranks that stand for the others.
        telling = telling_ranks(self.ranks)
        phases = self._phases(telling) if len(telling) < len(self.ranks) else self.profile
        return CompileExplorer(
            self.compiles,
            findings=self.findings,
            failures=self.failures,
            graph_breaks=self.graph_breaks,
            recompiles=self.recompiles,
            recompile_history=self.recompile_history,
            stacks=self._reader.of_ranks("stacks", telling),
            break_stacks=self.break_stacks,
            artifacts=self.artifacts,
            export_guards=self.export_guards,
            export_stacks=self.export_stacks,
            expressions=self.expressions,
            fake_kernels=self.fake_kernels,
            ranks=self.ranks,
            rank_checks=self.rank_checks,
            divergence=self.divergence,
            collective_parity=self.collective_parity,
            graph_runtimes=self.graph_runtimes,
            op_runtimes=self._reader.of_ranks("op_runtimes", telling),
            problems=self.problems,
            detail=self.detail,
            spans=phases.spans,
            span_detail=phases.detail,
            lowerings={
                owner.compile: partial(self._lowering_arguments, owner)
                for owner in self._reader.lowered.owners
            },
            changed_keys=bool(self._reader.changed_settings),
            title=self._title,
            note=self._note,
        )

    def _to_save(self) -> Saved:
        return Saved(self._reader, self._all_tables(), {"title": self._title, "note": self._note})

    def __repr__(self) -> str:
        compiles = self.compiles
        counts = {
            "graph break": len(self.graph_breaks),
            "recompile": int(compiles["recompile"].sum()),
            "failure": int(compiles["fail_type"].notna().sum()),
            "problem": len(self.problems),
        }
        parts = [counted(len(compiles), "compile")]
        parts += [counted(count, noun) for noun, count in counts.items() if count]
        note = f". {self._note}" if self._note else ""
        return f"<CompileTrace {one_line(self._title)}: {', '.join(parts)}{note}>"
