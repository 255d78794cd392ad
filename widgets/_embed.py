"""The self-contained output: viewer, data and a preview in one `div`, within a budget.

Code and data travel in attributes, because a sanitizer drops those but prints a script as text.
"""

import base64
import hashlib
import json
from collections.abc import Callable, Iterable
from functools import cache
from html import escape
from importlib.resources import files
from typing import NamedTuple

from zlib_ng import zlib_ng

from traceglass.schema import FormatError

OVERVIEW = "overview"
# Reading stops at this many plain bytes for each byte of budget, which bounds the time that a huge
# trace takes to show.
_READ_RATIO = 16
_SMALLEST_ROOM = 512
QUICK = 2
"""A level of compression. zlib-ng's first is much larger, and little faster."""


class Wanted(NamedTuple):
    """A resource that is worth embedding."""

    key: str
    size: int = 0
    """Its plain bytes, if known, so that one far too large is not even read."""
    after: str | None = None
    """The key of a resource without which this one is of no use."""


@cache
def static(name: str) -> str:
    return files("traceglass.widgets").joinpath("static", name).read_text("utf-8")


@cache
def viewer(name: str) -> bytes:
    return compress(static(f"{name}.js").encode())


def viewer_version(name: str) -> str:
    """Lets a page that has already imported this viewer skip fetching it."""
    return hashlib.sha256(viewer(name)).hexdigest()


def compress(data: bytes, level: int = 5) -> bytes:
    return zlib_ng.compress(data, level, wbits=31)  # With gzip's header.


class Pack:
    """Resources by key, each compressed on its own so that it is inflated only when opened."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.index: dict[str, tuple[int, int]] = {}
        self.data = bytearray()
        self._by_content: dict[bytes, tuple[int, int]] = {}
        self._unread = max(room, 0) * _READ_RATIO

    def add(self, key: str, plain: bytes, *, force: bool = False) -> bool:
        """Whether it fitted. Equal resources, as ranks mostly have, are stored once."""
        digest = hashlib.sha256(plain).digest()
        packed = b"" if digest in self._by_content else compress(plain)
        cost = 4 * (len(packed) + 2) // 3 + len(key) + 24  # Base64, and its entry in the index.
        if cost > self.room and not force:
            return False
        self.room -= cost
        self.index[key] = self._by_content.setdefault(digest, (len(self.data), len(packed)))
        self.data += packed
        return True

    def fill(self, wanted: Iterable[Wanted], read: Callable[[str], bytes]) -> int:
        """Add what fits, in order. Returns how many resources were left out."""
        left_out = 0
        for key, size, after in wanted:
            if after is not None and after not in self.index:
                continue
            if self.room < _SMALLEST_ROOM or size >= min(self._unread, self.room * _READ_RATIO):
                left_out += 1
                continue
            try:
                plain = read(key)
            except FormatError:  # The log has gone. The tables are still worth showing.
                left_out += 1
                continue
            self._unread -= max(len(plain), size)
            left_out += not self.add(key, plain)
        return left_out


def boot(view_id: str) -> str:
    return static("boot.js").splitlines()[-1].replace("VIEW_ID", view_id)


def html(view_id: str, name: str, pack: Pack, settings: dict[str, object], preview: str) -> str:
    """What `js/src/boot.ts` finds and brings to life."""
    config = json.dumps({**settings, "index": pack.index}, separators=(",", ":"))
    config = escape(config, quote=False).replace("'", "&#39;")
    return (
        f'<div class="traceglass tex2jax_ignore mathjax_ignore" data-traceglass="{view_id}" '
        f"data-config='{config}' data-viewer=\"{base64.b64encode(viewer(name)).decode()}\" "
        f'data-payload="{base64.b64encode(pack.data).decode()}">{preview}</div>'
        f"<script>{boot(view_id)}</script>"
    )
