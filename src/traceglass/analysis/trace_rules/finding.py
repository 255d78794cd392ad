"""What a rule is given, and what it gives back."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import pandas as pd

from traceglass.analysis.rows import Row, own_name
from traceglass.schema.findings import SEVERITY


class Tables(Protocol):
    """Anything with a trace's tables as attributes, such as a `CompileTrace`."""

    @property
    def compiles(self) -> pd.DataFrame: ...
    @property
    def graph_breaks(self) -> pd.DataFrame: ...
    @property
    def break_stacks(self) -> pd.DataFrame: ...
    @property
    def recompiles(self) -> pd.DataFrame: ...
    @property
    def recompile_history(self) -> pd.DataFrame: ...
    @property
    def specializations(self) -> pd.DataFrame: ...
    @property
    def caches(self) -> pd.DataFrame: ...
    @property
    def export_guards(self) -> pd.DataFrame: ...
    @property
    def fake_kernels(self) -> pd.DataFrame: ...
    @property
    def divergence(self) -> pd.DataFrame: ...
    @property
    def collective_parity(self) -> pd.DataFrame: ...
    @property
    def collective_calls(self) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Finding:
    """One distinct problem. Text between backticks is shown as code."""

    rule: str
    severity: Literal["error", "warning", "info"]
    message: str
    advice: str | None = None
    file: str | None = None
    line: int | None = None
    function: str | None = None
    code: str | None = None
    count: int = 1
    cost_ns: int | None = None
    compiles: Sequence[int] = ()
    """Ids of `compiles`. The view opens the last."""
    ranks: Sequence[int] | None = None
    """By default, those of its compiles."""
    evidence: Sequence[str] = ()
    artifact: int | None = None

    def __post_init__(self) -> None:
        if self.severity not in SEVERITY.categories:
            raise ValueError(f"severity is one of {[*SEVERITY.categories]}, not {self.severity!r}")


def row(finding: Finding, compiles: Mapping[int, Row]) -> Row:
    ids = list(dict.fromkeys(finding.compiles))
    if unknown := [id for id in ids if id not in compiles]:
        raise ValueError(f"rule {finding.rule} names {unknown[0]!r}, which is no `id` of compiles")
    ranks = {compiles[id]["rank"] for id in ids} if finding.ranks is None else {*finding.ranks}
    return {
        **vars(finding),
        **_callers_place(finding, [compiles[id] for id in reversed(ids)]),
        "function": own_name(finding.function),
        "compiles": ids,
        "compile_ids": list(dict.fromkeys(compiles[id]["compile_id"] for id in ids)),
        "ranks": sorted(ranks - {None}),
        "evidence": list(finding.evidence),
    }


def _callers_place(finding: Finding, compiles: list[Row]) -> Row:
    """A finding at the start of torch's function, or of a decorator, moves to the calling line."""
    for each in compiles:
        if each["caller_file"] and (each["file"], each["line"]) == (finding.file, finding.line):
            return {name: each[f"caller_{name}"] for name in ("file", "line", "code")}
    return {}


def place(row: Row, prefix: str = "") -> dict[str, Any]:
    return {name: row.get(prefix + name) for name in ("file", "line", "function", "code")}


def compile_ids(rows: Iterable[Row], column: str = "compile") -> list[int]:
    return [row[column] for row in rows if row[column] is not None]


def cost(rows: Iterable[Row], column: str = "duration_ns") -> int | None:
    """The sum on the rank where it is largest: ranks compile side by side."""
    totals: Counter[int | None] = Counter()
    for row in rows:
        if row[column] is not None:
            totals[row["rank"]] += row[column]
    return min(max(totals.values()), 2**63 - 1) if totals else None


def name(row: Row) -> str:
    """That of a compile or a frame, for a sentence."""
    if row.get("wraps"):
        return f"`{row['wraps']}` (through `{row['function']}`)"
    return f"`{own_name(row['function'])}`" if row["function"] else "A function"


def listed(items: Sequence[str], most: int = 4) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
