"""How much one input may ask of this machine. docs/formats.md says what happens past each limit.

They are set through the environment, which reaches worker processes and the command line too.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from traceglass.schema import FormatError

ADVICE = "to raise it, set"
_STEPS = bytes.maketrans(b'[{]}"', b"\x01\x01\xff\xff\x00")
_OTHERS = bytes(set(range(256)) - set(b'[{]}"'))
_BLOCK = 1 << 20
_REAL_COMPRESSION = 64


class LimitError(ValueError):
    """The message has the cause alone. `at` adds the place."""


class SettingError(RuntimeError):
    """No `ValueError`, which a reader would take for damage in the file."""


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str

    @property
    def most(self) -> int:
        if not (given := os.environ.get(self.variable)):
            return self.default
        if not re.fullmatch(r"[1-9][0-9]{0,17}", given):
            raise SettingError(f"{self.variable} must be a positive whole number, not {given!r}")
        return int(given)

    def for_packed(self, stored: int) -> "Limit":
        """A large file may inflate past the default, by as much as real files do."""
        return replace(self, default=max(self.default, _REAL_COMPRESSION * stored))

    def check(self, amount: int, subject: str) -> None:
        if amount > (most := self.most):
            raise LimitError(
                f"{subject} is over the limit of {most:,} {self.unit} ({ADVICE} {self.variable})"
            )


UNPACKED = Limit("TRACEGLASS_MAX_UNPACKED_BYTES", 8 << 30, "bytes")
"""What one compressed file or archive inflates to, or the tables of a saved result."""
DOCUMENT = Limit("TRACEGLASS_MAX_DOCUMENT_BYTES", 2 << 30, "bytes")
"""A file that is held in memory whole, in every format but logs and Chrome traces."""
RECORD = Limit("TRACEGLASS_MAX_RECORD_BYTES", 256 << 20, "bytes")
"""A log record with its payload, an event, or a stretch of the file that holds neither."""
RECORDS = Limit("TRACEGLASS_MAX_RECORDS", 50_000_000, "records")
"""The records of one log, or the events of one Chrome trace."""
PROBLEMS = Limit("TRACEGLASS_MAX_PROBLEMS", 5_000_000, "problems")
"""The places in one log or Chrome trace that have to be skipped or repaired."""
NESTING = Limit("TRACEGLASS_MAX_NESTING", 100, "levels")
"""Brackets within brackets. It keeps whatever walks a value far from Python's recursion limit."""
MEMBERS = Limit("TRACEGLASS_MAX_MEMBERS", 100_000, "files")
"""The files of one archive."""
EXPANSION = Limit("TRACEGLASS_MAX_EXPANSION", 200, "times")
"""What a memory snapshot stands for, against its stored size. Real ones reach about 30."""
IN_MEMORY = Limit("TRACEGLASS_MAX_SPANS_IN_MEMORY", 2_000_000, "spans")
"""Past this a Chrome trace is not refused, but kept on disk."""

LIMITS = (UNPACKED, DOCUMENT, RECORD, RECORDS, PROBLEMS, NESTING, MEMBERS, EXPANSION)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Within it, passing a limit is a `FormatError` that names this file, or file and line."""
    try:
        yield
    except LimitError as error:
        raise FormatError(f"{place}: {error}") from error


def check_nesting(text: bytes | str) -> None:
    """To be called before a decoder builds values of any shape from `text`."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    most = NESTING.most
    if len(data) <= most or data.count(b"[") + data.count(b"{") <= most:
        return
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    steps = np.frombuffer(data.translate(_STEPS, _OTHERS), np.int8)
    depth, quoted = 0, False
    for start in range(0, len(steps), _BLOCK):
        block = steps[start : start + _BLOCK]
        in_string = np.logical_xor.accumulate(block == 0) ^ quoted
        depths = depth + np.where(in_string, 0, block).cumsum()
        NESTING.check(int(depths.max()), "the nesting of its JSON")
        depth, quoted = int(depths[-1]), bool(in_string[-1])
