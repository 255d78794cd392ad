"""How counts, times and text from a trace read in a summary."""

import os
import re
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def files_title(names: Sequence[str], noun: str) -> str:
    """The name of one file, or how many there are and in which folder."""
    if len(names) == 1:
        return names[0]
    start = os.path.commonprefix(list(names))  # noqa: RUF071 - Not every name is a path.
    folder = start.rpartition(os.sep)[0]
    return counted(len(names), noun) + (f" in {folder}" if folder else "")


def duration(nanoseconds: float) -> str:
    """Three significant digits and a unit, as `js/src/lib/format.ts` writes them."""
    for unit, scale in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if (value := nanoseconds / scale) >= 0.9995:
            return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f} {unit}"
    return f"{nanoseconds:.0f} ns"


def one_line(text: str, width: int = 200) -> str:
    """`text` with nothing that a terminal would obey, shortened in the middle to `width`."""
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[-(width - width // 2 - 1) :]}"
    return _CONTROL.sub(" ", text)
