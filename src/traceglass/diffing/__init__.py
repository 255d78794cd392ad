"""`tg.diff`: what changed between two results of one kind."""

from typing import Any, overload

from traceglass.capturing import Capture
from traceglass.compile_trace import CompileTrace
from traceglass.diffing.base import Diff
from traceglass.diffing.graphs import ExecutableDiff, GraphDiff
from traceglass.diffing.profiles import ProfileDiff
from traceglass.diffing.traces import TraceDiff
from traceglass.executable import Executable
from traceglass.graph import Graph
from traceglass.profile import Profile

__all__ = ["Diff", "diff"]

_KINDS: dict[type, type[Diff[Any]]] = {
    CompileTrace: TraceDiff,
    Profile: ProfileDiff,
    Graph: GraphDiff,
    Executable: ExecutableDiff,
}


@overload
def diff(before: CompileTrace | Capture, after: CompileTrace | Capture) -> TraceDiff: ...
@overload
def diff(before: Profile, after: Profile) -> ProfileDiff: ...
@overload
def diff(before: Graph, after: Graph) -> GraphDiff: ...
@overload
def diff(before: Executable, after: Executable) -> ExecutableDiff: ...
def diff(before: object, after: object) -> Diff[Any]:
    """Compare two traces, profiles, graphs or executables. Ids, paths and line numbers may differ.

    | Of two | The tables, beside `totals` |
    |---|---|
    | `CompileTrace`, or captures | `findings`, `compiles`, `artifacts` |
    | `Profile` | `ops`, `findings` |
    | `Graph` | `nodes` |
    | `Executable` | `buffers`, `findings` |
    """
    before, after = (each.trace if isinstance(each, Capture) else each for each in (before, after))
    for kind, compared in _KINDS.items():
        if isinstance(before, kind) and isinstance(after, kind):
            return compared(before, after)
    raise TypeError(
        "tg.diff takes two results of one kind (CompileTrace, Profile, Graph or Executable), such "
        f"as tg.load(path) or run.trace; not {type(before).__name__} and {type(after).__name__}"
    )
