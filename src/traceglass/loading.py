"""`tg.load`: from a path or bytes to the right result."""

import errno
import os
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

from traceglass.capturing import profiling
from traceglass.capturing.sources import name_and_text
from traceglass.compile_trace import CompileTrace
from traceglass.executable import Dump, Executable
from traceglass.graph import Graph
from traceglass.parsers import fx, xla
from traceglass.parsers.registry import Found, Options, check_settings, find, register
from traceglass.parsers.rlx import ImportTables
from traceglass.parsers.torch_trace import TraceReader
from traceglass.profile import Profile
from traceglass.progress import progress_bar
from traceglass.rlx_import import RlxImport
from traceglass.saving import SAVED, Saved
from traceglass.schema.executable import ExecutableTables
from traceglass.schema.graph import GraphTables
from traceglass.schema.paths import user_path
from traceglass.schema.profile import ProfileReader

register(SAVED)

# What a format's reader returns -> the result that wraps it. Anything else is returned as it is.
_RESULTS: dict[type, Callable[..., Any]] = {
    TraceReader: CompileTrace,
    ProfileReader: Profile,
    GraphTables: Graph,
    ImportTables: RlxImport,
    ExecutableTables: Executable,
    xla.DumpReader: Dump,
}


def load(
    source: str | os.PathLike[str] | bytes | Any,
    *,
    format: str | None = None,
    strict: bool = False,
    executor: Executor | None = None,
    **settings: Any,
) -> Any:
    """Open a file, a folder or a live object. The format is found from the content.

    | Result | From |
    |---|---|
    | `CompileTrace` | TORCH_TRACE logs, or a tlparse output folder |
    | `Profile` | Chrome traces, a finished `torch.profiler.profile`, ExecuTorch, torsh |
    | `Graph` | FX modules and their code, exported programs, `.pt2`, HLO, StableHLO, RLX |
    | `Executable` | A compiled JAX function, or an `.hlo.pb`; a dump folder gives them by name |

    A folder from `result.save` gives that result back.

    Args:
        source: A path, a live object, or a file's content. Files may be in gzip or zstd.
        format: A name in `tg.parsers.FORMATS`. By default it is found from the content.
        strict: Raise `FormatError` at the first damage, where the default lists it in `.problems`.
        executor: Reads the files of a folder in parallel.
        **settings: For a log, `source_root=`: the folder of your code, to show its files whole.
            For ExecuTorch, `time_unit=` or `clock_hz=`. For torsh, `start_is_end=`.

    Raises:
        FormatError: Nothing in the input can be read.
        FileNotFoundError: The path does not exist.
        TypeError: The format does not take one of the settings.
    """
    if read := _live_reader(source, strict):
        if settings:
            raise TypeError(
                f"a {type(source).__name__} takes no settings, but got {list(settings)}"
            )
        return _wrapped(read())
    origin = origin_of(source)
    return read_found(origin, find(origin, format), Options(strict, executor, settings=settings))


def read_found(origin: Path | bytes, found: Found, options: Options) -> Any:
    """The result of what `find` gave for `origin`, or of some of those files."""
    folder = origin if isinstance(origin, Path) and origin.is_dir() else None
    check_settings(found.format, options.settings)
    with progress_bar(sum(each.size for each in found.sources)) as advance:
        options = replace(options, advance=advance, problems=found.problems, folder=folder)
        return _wrapped(found.format.read(found.sources, options))


def _live_reader(source: object, strict: bool) -> Callable[[], object] | None:
    if profiling.is_profiler(source):
        return lambda: profiling.read(source)
    if fx.is_live(source):
        return lambda: fx.read_live(source, name_and_text)
    if xla.is_stage(source):
        return lambda: xla.read_stage(source, name_and_text, strict=strict)
    return None


def _wrapped(result: object, **labels: str | None) -> Any:
    if isinstance(result, Saved):
        reopened = _wrapped(result.source, **result.labels)
        reopened._restore(result.tables)
        return reopened
    wrap = next((wrap for kind, wrap in _RESULTS.items() if isinstance(result, kind)), None)
    return wrap(result, **labels) if wrap else result


def origin_of(source: object) -> Path | bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            "tg.load takes a path, bytes, a profiler, an FX module, an exported program, or a "
            f"lowered or compiled JAX function; not {type(source).__name__}"
        )
    path = user_path(source)
    if source == "" or not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(source))
    return path
