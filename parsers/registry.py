"""The list of formats, and how the right one is found for a file or folder."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from traceglass.parsers import limits
from traceglass.parsers.source import Source, joined
from traceglass.schema import FormatError, Problem

_FOLDER_DEPTH = 3


@dataclass(frozen=True)
class Options:
    """What the caller of `load` asked for."""

    strict: bool = False
    executor: Executor | None = None
    advance: Callable[[int], None] = lambda count: None
    """Called with each count of stored bytes that has been read."""
    problems: Sequence[Problem] = field(default_factory=tuple)
    """Files of a folder that could not be looked at, for the result's `.problems`."""
    folder: Path | None = None
    """The folder that was asked for, if it was one."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The other keywords of `load`, all among the format's `settings`."""


@dataclass(frozen=True)
class Format:
    """One kind of input.

    `sniff` sees the first megabyte of a file, decompressed. `read` gets every file that it
    accepted. `expected` says what such a file is and how to make one, for error messages.
    """

    name: str
    sniff: Callable[[bytes], bool]
    read: Callable[[Sequence[Source], Options], object]
    expected: str
    file_name: Callable[[str], bool] = lambda name: False
    """Whether the producer gives files this name. Such a file is never passed over in silence."""
    starts_anywhere: bool = False
    """Whether other output may come first, so that all of a lone file is worth sniffing."""
    in_folders: bool = True
    """Whether a folder's files make one result. If not, `read` gets one file, named by the user."""
    nested: bool = False
    """Whether the files of one result lie at several depths of its folder."""
    is_blank: Callable[[bytes], bool] = lambda head: False
    """Whether this is its file of no records, too plain to tell the format of a folder by."""
    settings: Sequence[str] = ()
    """The keywords of `load` that `read` takes, such as `time_unit`."""
    marker: str | None = None
    """If a folder is this format by having a file of this name, which is then all that `read` gets.

    Such a folder counts only when it is asked for, never as part of the one around it.
    """
    family: str | None = None
    """Formats whose files one would expect to be read together, such as `profile`. They are not,
    so the others' files in a folder are listed as problems."""


class Found(NamedTuple):
    format: Format
    sources: list[Source]
    problems: list[Problem]
    """The files of a folder that will not be read."""


FORMATS: dict[str, Format] = {}


def register(format: Format) -> None:
    """Add a format. It is tried before those added earlier, and replaces one of the same name."""
    FORMATS.pop(format.name, None)
    FORMATS[format.name] = format


def check_settings(format: Format, given: Mapping[str, object]) -> None:
    """A setting that would be ignored is an error, since the result would not be the one meant."""
    for name in given:
        if name not in format.settings:
            own = ", ".join(f"{each}=" for each in format.settings) or "none"
            others = [repr(each.name) for each in FORMATS.values() if name in each.settings]
            hint = f" It belongs to the format {' or '.join(others)}." if others else ""
            raise TypeError(
                f"the format {format.name!r} has no setting {name}=; it takes {own}.{hint}"
            )


def find(origin: Path | bytes, name: str | None = None) -> Found:
    if name is not None and name not in FORMATS:
        raise ValueError(f"unknown format {name!r}; choose from {sorted(FORMATS)}")
    formats = [FORMATS[name]] if name else list(reversed(FORMATS.values()))
    if isinstance(origin, Path) and origin.is_dir():
        for format in formats:
            if marker := _marker(origin, format):
                return Found(format, [Source(marker)], [])
        for format in (each for each in formats if each.in_folders and not each.marker):
            problems: list[Problem] = []
            if sources := _search(origin, format, problems, _FOLDER_DEPTH):
                return Found(format, sources, problems + _kin(format, sources, formats))
        if lone := _lone(origin, formats):
            raise FormatError(f"{origin}: a folder of these is not one result; open {lone} itself")
        raise _unrecognized(f"{origin}: no file in this folder is in a known format", formats)

    source = Source(origin)
    if isinstance(origin, Path) and origin.exists() and not origin.is_file():
        with origin.open("rb") as pipe, limits.at(source.name):  # It can be read only once.
            chunks = iter(lambda: pipe.read(1 << 22), b"")
            source = Source(joined(chunks, limits.DOCUMENT, "what the pipe gives"), source.name)
    return Found(formats[0] if name else _identify(source, formats), [source], [])


def nothing_read(cause: Problem, noun: str, expected: str) -> FormatError:
    """For input that has no record. One that is over a limit may be in the right format."""
    advice = (
        "" if limits.ADVICE in cause.message else f". No {noun} could be read. Expected {expected}"
    )
    return FormatError(f"{cause.error()}{advice}")


def _kin(format: Format, sources: Sequence[Source], formats: Sequence[Format]) -> list[Problem]:
    others = [each for each in formats if each is not format and each.family == format.family]
    if not (format.family and others):
        return []
    taken = {each.origin: Path(each.name).parent for each in sources}
    beside = (path for folder in set(taken.values()) for path in _entries(folder))
    skipped = (path for path in sorted(beside) if path.absolute() not in taken)
    return [
        Problem(
            str(path), None, "other-format", f"skipped, since it is {kind} and not {format.name}"
        )
        for path in skipped
        if (kind := _sniffed(path, others))
    ]


def _lone(folder: Path, formats: Sequence[Format]) -> Path | None:
    """An entry that is a result by itself."""
    singles = [each for each in formats if not each.in_folders]
    for path in _entries(folder):
        if any(_marker(path, each) for each in formats) or _sniffed(path, singles):
            return path
    return None


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    return []


def _sniffed(path: Path, formats: Sequence[Format]) -> str | None:
    with suppress(FormatError):
        head = Source(path).head() if path.is_file() else b""
        return next((each.name for each in formats if each.sniff(head)), None)
    return None


def _marker(folder: Path, format: Format) -> Path | None:
    path = folder / format.marker if format.marker else None
    return path if path and os.path.isfile(path) else None  # noqa: PTH113 - It never raises.


def _identify(source: Source, formats: Sequence[Format]) -> Format:
    head = source.head()
    for format in formats:
        if format.sniff(head) or format.is_blank(head):
            return format
    overlap, size = b"", 1 << 22
    # A reader would refuse to look further than this for its first record.
    most = limits.RECORD.most // size + 1
    for chunk in islice(source.chunks(size, lambda count: None, keep=False), most):
        for format in formats:
            if format.starts_anywhere and format.sniff(overlap + chunk):
                return format
        overlap = chunk[-4096:]
    if source.problems and not head:
        cause = source.problems[0].message
    elif head.strip():
        cause = f"not in a known format (line 1 starts {head.splitlines()[0][:40]!r})"
    else:
        cause = "the file is empty"
    raise _unrecognized(f"{source.name}: {cause}", formats)


def _search(folder: Path, format: Format, problems: list[Problem], depth: int) -> list[Source]:
    """The folder's own files in this format or, if it has none, those of its subfolders.

    Stopping at the first level with a match keeps a tlparse report beside its log from doubling
    every record.
    """
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        problems.append(Problem(str(folder), None, "unreadable", str(error.strerror)))
        return []
    found = []
    for path in entries:
        expected = format.file_name(path.name)
        if not (path.is_file() or (expected and not path.exists())):
            continue
        source = Source(path)
        try:
            head = source.head()
        except FormatError as error:
            problems.append(Problem(source.name, None, "unreadable", str(error.__cause__)))
            continue
        if format.sniff(head):
            found.append(source)
        elif expected:
            cause = "holds no record" if head else "is empty"
            problems.append(Problem(source.name, None, "unreadable", f"the file {cause}"))
    if depth and (format.nested or not found):
        for path in filter(Path.is_dir, entries):
            if not any(_marker(path, each) for each in FORMATS.values()):
                found += _search(path, format, problems, depth - 1)
    return found


def _unrecognized(cause: str, formats: Sequence[Format]) -> FormatError:
    likeliest_first = sorted(formats, key=lambda each: each.marker is not None)
    return FormatError(f"{cause}. Expected " + "\nOr: ".join(f.expected for f in likeliest_first))
