"""Guards, from today's printed tree or the JSON list of early 2024.

    +- RootGuardManager
    | +- GuardManager: source=L['x'], accessed_by=...
    | | +- TENSOR_MATCH: check_tensor(L['x'], ...)  # y = x + 1  # train.py:5 in f

Rows come in the tree's order, so `depth` gives its shape. A manager has no `guard`.
"""

import re
from collections.abc import Iterator, Sequence

import msgspec

from traceglass.parsers.json_values import loads
from traceglass.parsers.torch_trace.envelope import Frame
from traceglass.parsers.torch_trace.frames import Places, innermost_user
from traceglass.parsers.torch_trace.log import TraceLog
from traceglass.parsers.torch_trace.scan import Record
from traceglass.schema.table import Row

_NODE = re.compile(r"\n((?:\| )*)\+- ")  # Far faster to search for than `^`.
_KIND = re.compile(r"(\w+): ")
_MANAGER = re.compile(r"(?:\w+Manager: )?(\w*Manager)(: source=)?")
_TRAILER = re.compile(r"\n+Guard latency = .*\s*\Z")


class _Listed(msgspec.Struct):
    code: str | None = None
    user_stack: list[Frame] | None = None


def rows(log: TraceLog, places: Places, records: Sequence[Record]) -> Iterator[Row]:
    # For a time torch logged both forms of the same guards.
    with_tree = {record.compile for record in records if record.kind == "dynamo_cpp_guards_str"}
    for record in records:
        if record.kind == "dynamo_cpp_guards_str":
            yield from _tree(log, places, record)
        elif record.kind == "dynamo_guards" and record.compile not in with_tree:
            yield from _list(log, places, record)


def _tree(log: TraceLog, places: Places, record: Record) -> Iterator[Row]:
    owner = log.owner(record)
    parts = _NODE.split("\n" + log.text(record))
    parts[-1] = _TRAILER.sub("", parts[-1])
    sources: dict[int, str | None] = {}
    for bars, text in zip(parts[1::2], parts[2::2], strict=True):
        depth, text = len(bars) // 2, text.rstrip()
        inherited = sources.get(depth - 1)
        if manager := _MANAGER.match(text):
            named = manager[2] and text[manager.end() :].partition(", accessed_by=")[0]
            sources[depth] = named.partition("\n")[0] if named else inherited
            yield {**owner, "depth": depth, "kind": manager[1], "source": sources[depth]}
        elif text.startswith("KeyValueManager pair"):
            sources[depth] = inherited
            yield {**owner, "depth": depth, "kind": "KeyValueManager", "source": inherited}
        else:
            kind = _KIND.match(text)
            guard, place = places.split_guard(record, text[kind.end() :] if kind else text)
            yield {
                **owner,
                **place.columns(),
                "depth": depth,
                "kind": kind and kind[1],
                "source": inherited,
                "guard": guard,
            }


def _list(log: TraceLog, places: Places, record: Record) -> Iterator[Row]:
    text = log.text(record)  # A file that has changed is an error, not a bad payload.
    try:
        listed = msgspec.convert(loads(text), list[_Listed])
    except ValueError as error:
        log.report(record, "bad-payload", f"dynamo_guards is not a list of guards: {error}")
        return
    for guard in listed:
        place = innermost_user(places.from_frames(record, guard.user_stack))
        yield {**log.owner(record), **place.columns(), "depth": 0, "guard": guard.code}
