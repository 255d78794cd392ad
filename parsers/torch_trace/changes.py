"""What a failed guard says has changed: which value, from what, and to what."""

import re
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

# A leading `\b` would be tried at every character of a guard tree.
_SCOPE = re.compile(r"[LG](?<!\w.)\['(\w+)'\]")
_CHILD = re.compile(r"\._(?:modules|parameters|buffers)\['(\w+)'\]")
_TENSOR = re.compile(
    r"tensor '(.*)' ([\w ]+?) mismatch(?: at index (\d+))?\. "
    r"expected (?:requires_grad=)?(.*?)(?:, actual (.*?))?(?:\. Guard failed on .*)?$",
    re.DOTALL,
)
_ATTRIBUTES = {"rank": "ndim", "device index": "device", "dispatch key set": "dispatch keys"}
_KEY_SET = re.compile(r"DispatchKeySet\((\w+)")
_GLOBAL = re.compile(r"GLOBAL_STATE changed: (.*)")
_IDENTITY = re.compile(r"___check_(obj|type)_id\((.*), \d+\)(?:, type=<class '(.*)'>)?")
_TYPE = re.compile(r"expected type of '(.*)' to be ")
_NAME = r"(?:len\()?[A-Za-z_](?:[\w.]|\(\)|\[[^\]]*\])*\)?"
_RANGE = re.compile(rf"(?:(-?\d+) <= )?({_NAME})(?: <= (-?\d+))?")
_EQUALS = re.compile(rf"({_NAME}) (?:==|is) (.*)", re.DOTALL)
_SIZE = re.compile(rf"({_NAME})\.size\(\)\[(\d+)\]")
_DEMAND = re.compile(rf"(?m)^[| +-]*+\w+: ({_NAME}) (?:==|is) (.*?)(?: {{2,}}#.*| *)$")
_NUMBER = re.compile(r"-?[\d.]+(?:e[-+]?\d+)?")


class Change(NamedTuple):
    subject: str | None = None
    before: str | None = None
    after: str | None = None
    dynamic: bool | None = None


def plain(source: str) -> str:
    """`L['self']._modules['a'].n` as the user wrote it: `self.a.n`."""
    return _CHILD.sub(lambda match: f".{match[1]}", _SCOPE.sub(itemgetter(1), source))


@lru_cache(maxsize=4096)  # Each recompile repeats the guards of all before it, on every rank.
def change(guard: str) -> Change:
    """Most guards give only the value that they expected."""
    guard = plain(guard)
    if match := _TENSOR.match(guard):
        name, what, index, before, after = match.groups()
        keys = _KEY_SET.findall(guard)
        if len(keys) == 2 and keys[0] != keys[1]:
            return Change(f"{name}.device", *keys)
        if what == "requires_grad" and before in ("0", "1"):
            before, after = str(before == "1"), str(before == "0")
        subject = f"{what}()[{index}]" if index else _ATTRIBUTES.get(what, what)
        return Change(f"{name}.{subject}", before, after)
    if match := _GLOBAL.match(guard):
        return Change(", ".join(match[1].split()))
    if match := _IDENTITY.match(guard):
        return Change(f"type({match[2]})", match[3]) if match[1] == "type" else Change(match[2])
    if match := _TYPE.match(guard):
        return Change(f"type({match[1]})")
    if (match := _RANGE.fullmatch(guard)) and (match[1] or match[3]):
        low, subject, high = match.groups()
        span = f"{low} to {high}" if low and high else f"{low} or more" if low else f"up to {high}"
        return Change(subject, span)
    if match := _EQUALS.fullmatch(guard):
        return Change(match[1], match[2])
    return Change(match[0] if (match := _SIZE.search(guard)) else None)


def constants(tree: str) -> dict[str, str]:
    """The value that a compile's guards demand of each subject."""
    return dict(_DEMAND.findall(_plain_lines(tree, " == ", " is ")))


def settle(found: Change, tree: str) -> Change:
    """Complete a change from the guards of the compile that it led to."""
    if found.subject is None or not tree:
        return found
    if size := _SIZE.fullmatch(found.subject):
        tree = _plain_lines(tree, "check_tensor(")
        checked = re.search(rf"check_tensor\({re.escape(size[1])}, .*? size=\[(.*?)\]", tree)
        sizes = checked[1].split(", ") if checked else []
        if int(size[2]) < len(sizes):
            return found._replace(dynamic=sizes[int(size[2])] == "None")
    elif typed := re.fullmatch(r"type\((.*)\)", found.subject):
        pattern = rf"___check_type_id\({re.escape(typed[1])}, \d+\), type=<class '(.*?)'>"
        if match := re.search(pattern, _plain_lines(tree, "___check_type_id(")):
            return found._replace(after=match[1])
    elif found.after is None and found.before is not None:
        pattern = rf": {re.escape(found.subject)} (?:==|is) (.*?)(?: {{2,}}#.*| *)$"
        if match := re.search(pattern, _plain_lines(tree, " == ", " is "), re.MULTILINE):
            return found._replace(after=match[1], dynamic=False)
        if _NUMBER.fullmatch(found.before):
            return found._replace(dynamic=True)
    return found


def _plain_lines(tree: str, *marks: str) -> str:
    """Only the lines with one of these marks, since most of a large tree is beside the point."""
    lines = tree.split("\n")
    return plain("\n".join(line for line in lines if any(map(line.__contains__, marks))))
