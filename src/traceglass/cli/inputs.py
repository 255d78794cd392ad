"""Opening a command's input, and telling of what is wrong with it."""

import argparse
import errno
import re
from pathlib import Path
from typing import Any

from traceglass.analysis.rows import Row, records
from traceglass.cli.latest import newest_run
from traceglass.cli.terminal import warn
from traceglass.executable import Dump
from traceglass.loading import origin_of, read_found
from traceglass.parsers import FORMATS, Options
from traceglass.parsers.chrome import CHROME_TRACE
from traceglass.parsers.registry import Found, find
from traceglass.parsers.torch_trace import TORCH_TRACE
from traceglass.parsers.xla import XLA
from traceglass.profile import Profile
from traceglass.saving import manifest
from traceglass.schema import FormatError, Problem
from traceglass.schema.paths import user_path
from traceglass.schema.text import counted, files_title, one_line

_PROBLEMS_SHOWN = 5
_SETTINGS = ("source_root", "time_unit", "clock_hz", "start_is_end")
_KEYWORD = re.compile(rf"`?\b({'|'.join(_SETTINGS)})(?:=(?:True)?)?`?")


def arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading INPUT")
    group.add_argument("--latest", action="store_true", help="of a folder, only the newest run")
    group.add_argument("--strict", action="store_true", help="treat damage as an error")
    group.add_argument(
        "--format", choices=sorted(FORMATS), help="by default, found from the content"
    )
    group.add_argument("--source-root", metavar="FOLDER", help="of a log's code, to include it")
    group.add_argument("--time-unit", metavar="UNIT", help="of ExecuTorch's ticks, such as us")
    group.add_argument("--clock-hz", type=float, metavar="HZ", help="or their frequency")
    group.add_argument(
        "--start-is-end", action="store_true", default=None, help="torsh wrote ends as starts"
    )


def opened(path: str, args: argparse.Namespace, *, as_profile: bool = False) -> Any:
    """`as_profile` is for a second input, whose folder may hold the first as well."""
    _keep_apart(origin := origin_of(path), getattr(args, "output", None))
    found = _profiles(origin) if as_profile else find(origin, args.format)
    settings = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    if path != args.input:  # A baseline is of other code, and a profile quotes none.
        settings.pop("source_root", None)
    is_runs = args.latest and user_path(path).is_dir() and not found.format.marker
    if is_runs and found.format is not XLA and not found.format.nested:
        found = _newest(found)
    try:
        result = read_found(origin, found, Options(args.strict, settings=settings))
    except (TypeError, ValueError) as error:
        if isinstance(error, FormatError) or not settings:
            raise
        raise FormatError(f"{path}: {_KEYWORD.sub(_as_flag, str(error))}") from error
    if is_runs and isinstance(result, Dump):
        warn(f"reading {one_line(name := list(result)[-1], 1000)}")
        return result[name]
    return result


def _profiles(origin: Path | bytes) -> Found:
    if (
        (found := find(origin)).format is TORCH_TRACE
        and isinstance(origin, Path)
        and origin.is_dir()
    ):
        return find(origin, CHROME_TRACE.name)
    return found


def _newest(found: Found) -> Found:
    """A file that cannot be read counts too: an older run must not stand in for it."""
    sources = {Path(each.name): each for each in found.sources}
    unread = {Path(each.file): each for each in found.problems if each.kind == "unreadable"}
    chosen = newest_run([*sources, *unread])
    problems = [unread[file] for file in chosen if file in unread]
    if len(problems) == len(chosen):
        raise problems[0].error()
    warn(f"reading {one_line(files_title(list(map(str, chosen)), 'file'), 1000)}")
    return Found(found.format, [sources[file] for file in chosen if file in sources], problems)


def _as_flag(keyword: re.Match[str]) -> str:
    return f"--{keyword[1].replace('_', '-')}"


def _keep_apart(origin: Path | bytes, output: str | None) -> None:
    """Even `--overwrite` does not mean these."""
    if output is None or not (target := user_path(output)).exists():
        return
    if isinstance(origin, Path) and origin.is_file() and target.samefile(origin):
        raise FileExistsError(errno.EEXIST, "This is the input; name another file", output)
    if (target / manifest.NAME).is_file():
        raise FileExistsError(errno.EEXIST, "This is a saved result; name another folder", output)


def problems(*results: Any) -> list[Row]:
    """Warns of them too. Call it last: damage in a payload is found when a table reads it."""
    for note in (note for each in results for note in notes(each)):
        warn(f"note: {note}")
    rows = [row for each in results if each is not None for row in records(each.problems)]
    for row in rows[:_PROBLEMS_SHOWN]:
        warn(f"warning: {one_line(str(Problem(**row).error()), 1000)}")
    if (rest := len(rows) - _PROBLEMS_SHOWN) > 0:
        warn(f"warning: and {counted(rest, 'more problem')}; `summary --json` lists them")
    return rows


def notes(result: object) -> list[str]:
    known = result.notes if isinstance(result, Profile) else []
    return [_KEYWORD.sub(_as_flag, note) for note in known]
