"""One input file as plain bytes that can be read at any offset."""

import codecs
import io
import os
import re
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import zstandard
from zlib_ng import zlib_ng  # It inflates twice as fast as zlib.

from traceglass.parsers import limits
from traceglass.schema import FormatError, Problem

Report = Callable[[str, str], None]

HEAD_BYTES = 1 << 20
# Small, because a decompressor gives back nothing of the piece in which it meets damage.
_PIECE_BYTES = 1 << 14
# Four bytes of zstd can stand for 128 KiB, and its decompressor takes no cap on what it gives.
_ZSTD_PIECE_BYTES = 1 << 10
# The rate at which a file inflates is taken over this many plain bytes.
_WINDOW_BYTES = 1 << 24
_RANK = re.compile(r"(?:^|[^a-z])rank[_-]?(\d{1,9})(?![0-9a-z])", re.IGNORECASE)
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # Data or skippable frame.


class Source:
    """A file or bytes, with compression and UTF-16 undone.

    Such input is unpacked once into a temporary file, so that a reader can keep offsets in place
    of payloads. No file stays open between reads: a job can have more ranks than descriptors.
    """

    def __init__(self, origin: Path | bytes, name: str | None = None) -> None:
        self.name = name or ("<bytes>" if isinstance(origin, bytes) else printable(str(origin)))
        self.origin: Path | bytes = origin if isinstance(origin, bytes) else origin.absolute()
        self.problems: list[Problem] = []
        self._plain: Path | bytes | None = None

    @classmethod
    def temporary(cls, name: str) -> tuple["Source", Path]:
        """A source over a new empty file that lasts as long as it does, and that file's path."""
        source = cls(b"", name)
        source.origin = path = _temporary_file(source)
        return source, path

    def __getstate__(self) -> dict[str, Any]:
        # The temporary file belongs to this process. Another one unpacks its own when it reads.
        return {**self.__dict__, "_plain": None}

    @property
    def size(self) -> int:
        """Bytes as stored, which is the unit of progress."""
        return len(self.origin) if isinstance(self.origin, bytes) else self.origin.stat().st_size

    @property
    def rank(self) -> int | None:
        """The rank that the file's name gives."""
        if not isinstance(self.origin, Path):
            return None
        # tlparse keeps the log of each rank as rank_N/raw.log.
        path = self.origin
        match = _RANK.search(path.parent.name if path.name.startswith("raw.log") else path.name)
        return int(match[1]) if match else None

    def head(self) -> bytes:
        """The first megabyte, for sniffing, without unpacking the rest."""
        head = bytearray()
        with self._open(self.origin) as file:
            for piece in _decode(_pieces(file), _ignore):
                head += piece
                if len(head) >= HEAD_BYTES:
                    break
        return bytes(memoryview(head)[:HEAD_BYTES])

    def open(self) -> BinaryIO:
        """The plain bytes, seekable."""
        if self._plain is None:
            with self._open(self.origin) as file:
                packed = _is_packed(file.read(_PIECE_BYTES))
            if packed:
                for _ in self.chunks(HEAD_BYTES, lambda count: None):
                    pass
        return self._open(self._plain or self.origin)

    def read(self, advance: Callable[[int], None] = lambda count: None) -> bytes:
        """All the plain bytes, for a format that cannot be read as a stream."""
        with limits.at(self.name):
            with suppress(OSError):  # Opening it says so better.
                limits.DOCUMENT.check(self.size, "the file")
            chunks = self.chunks(1 << 22, advance, keep=False, limit=limits.DOCUMENT)
            return joined(chunks, limits.DOCUMENT, "the file")

    def chunks(
        self,
        size: int,
        advance: Callable[[int], None],
        *,
        keep: bool = True,
        limit: limits.Limit = limits.UNPACKED,
    ) -> Iterator[bytes]:
        """The plain bytes from start to end, telling `advance` of the stored bytes consumed.

        A reader that will not come back to the file passes `keep=False`, and no copy is made.
        `limit` bounds the unpacked size, if that is to be less than `UNPACKED`.
        """
        with self._open(self.origin) as file:
            packed = _is_packed(file.read(_PIECE_BYTES))
            file.seek(0)
            if packed:
                plain = self._unpack(_pieces(file, advance=advance), size)
                plain = self._bounded(
                    plain, file, min(limit, limits.UNPACKED, key=lambda each: each.most)
                )
                yield from self._copied(plain) if keep else plain
            else:
                self._plain = self.origin
                yield from _pieces(file, size, advance)

    def _unpack(self, pieces: Iterator[bytes], size: int) -> Iterator[bytes]:
        def report(kind: str, message: str) -> None:
            self.problems.append(Problem(self.name, None, kind, message))

        self.problems = []
        chunk = bytearray()
        for piece in _decode(pieces, report):
            chunk += piece
            while len(chunk) >= size:
                yield bytes(chunk[:size])
                del chunk[:size]
        yield bytes(chunk)

    def _bounded(
        self, chunks: Iterator[bytes], file: BinaryIO, limit: limits.Limit
    ) -> Iterator[bytes]:
        """Once a file inflates at a rate that would take it past the limit, its size is counted.

        That is many times faster than parsing up to the limit, and takes no memory and no disk.
        """
        stored = self.size
        total = window_start = window_stored = 0
        is_counted = False
        for chunk in chunks:
            self._check(total := total + len(chunk), limit)
            if not is_counted and total - window_start >= _WINDOW_BYTES:
                rate = (total - window_start) / max(file.tell() - window_stored, 1)
                window_start, window_stored = total, file.tell()
                if is_counted := total + rate * (stored - window_stored) > limit.most:
                    self._count(limit)
            yield chunk

    def _count(self, limit: limits.Limit) -> None:
        with self._open(self.origin) as file:
            for total in accumulate(map(len, _decode(_pieces(file), _ignore))):
                self._check(total, limit)

    def _check(self, total: int, limit: limits.Limit) -> None:
        with limits.at(self.name):
            limit.check(total, "its unpacked size")

    def _copied(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        path = _temporary_file(self)
        try:
            with path.open("wb") as copy:
                for chunk in chunks:
                    copy.write(chunk)
                    yield chunk
        except BaseException:  # A notebook keeps the traceback, and with it this source.
            path.unlink()
            raise
        self._plain = path

    def _open(self, where: Path | bytes) -> BinaryIO:
        if isinstance(where, bytes):
            return io.BytesIO(where)
        try:
            return where.open("rb")
        except OSError as error:
            raise FormatError(f"{self.name}: cannot be read: {error.strerror}") from error


def joined(chunks: Iterable[bytes], limit: limits.Limit, subject: str) -> bytes:
    """The chunks as one, given up as soon as they pass `limit`."""
    whole = io.BytesIO()
    for chunk in chunks:
        limit.check(whole.tell() + len(chunk), subject)
        whole.write(chunk)
    return whole.getvalue()


def printable(text: str) -> str:
    """`text` without lone surrogates, which neither UTF-8 nor Arrow can hold."""
    return text.encode(errors="replace").decode()


def _ignore(kind: str, message: str) -> None:
    """Damage is reported by the pass that reads the data."""


def _temporary_file(owner: object) -> Path:
    """A private empty file that is removed with `owner`, or when this process ends."""
    descriptor, name = tempfile.mkstemp(prefix="traceglass-", suffix=".log")
    os.close(descriptor)
    weakref.finalize(owner, _remove, Path(name), os.getpid())
    return Path(name)


def _remove(path: Path, pid: int) -> None:
    if os.getpid() == pid:  # A forked child inherits the finalizer, but not the file.
        path.unlink(missing_ok=True)


def _pieces(
    file: BinaryIO, size: int = _PIECE_BYTES, advance: Callable[[int], None] | None = None
) -> Iterator[bytes]:
    while piece := file.read(size):
        if advance:
            advance(len(piece))
        yield piece


def _decompressor(start: bytes) -> Callable[[], Any] | None:
    if start.startswith(b"\x1f\x8b"):
        return lambda: zlib_ng.decompressobj(wbits=31)
    return zstandard.ZstdDecompressor().decompressobj if _ZSTD_MAGIC.match(start) else None


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "UTF-32"
    return "UTF-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else None


def _has_bare_cr(start: bytes) -> bool:
    return b"\r" in start and b"\n" not in start and b"\0" not in start


def _is_packed(start: bytes) -> bool:
    return bool(_decompressor(start) or _wide_encoding(start)) or _has_bare_cr(start)


def _peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    first = next(filter(None, pieces), b"")

    def again() -> Iterator[bytes]:
        yield first
        yield from pieces

    return first, again()


def _decode(pieces: Iterator[bytes], report: Report) -> Iterator[bytes]:
    start, pieces = _peek(pieces)
    if make := _decompressor(start):
        if _ZSTD_MAGIC.match(start):
            pieces = (
                part for piece in pieces for part in _pieces(io.BytesIO(piece), _ZSTD_PIECE_BYTES)
            )
        start, pieces = _peek(_decompress(pieces, make, report))
    if encoding := _wide_encoding(start):
        report("encoding", f"saved as {encoding}; read as such")
        pieces = (text.encode() for text in codecs.iterdecode(pieces, encoding, "replace"))
    elif _has_bare_cr(start):
        report("encoding", "lines end in CR; read as such")
        pieces = (piece.replace(b"\r", b"\n") for piece in pieces)
    return pieces


def _decompress(
    pieces: Iterable[bytes], make: Callable[[], Any], report: Report
) -> Iterator[bytes]:
    """Inflate every member of the stream, as far as it is whole."""
    stream = make()
    for piece in pieces:
        while piece:
            if stream.eof:
                stream = make()
            try:
                yield stream.decompress(piece)
            except (zlib_ng.error, zstandard.ZstdError) as error:  # type: ignore[misc]
                report("compression", f"the compressed data is damaged ({error}); the rest is lost")
                return
            piece = stream.unused_data if stream.eof else b""
    if not stream.eof:
        report("truncated", "the compressed data ends early")
