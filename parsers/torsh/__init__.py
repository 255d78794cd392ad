"""The exports of torsh-profiler, a profiler for the Rust library torsh.

    json_events   JSON, compact JSON and both Chrome flavours -> `event.Event`
    csv_events    the CSV, as torsh writes it or as a spreadsheet saves it again
    scalars       the scalars log, which has no start times
    histograms    the histograms log
    reader        one export, or the two logs of a run -> tables

The formats for people (`performance_csv`, `simple_text`) and user-defined schemas are not read.
"""

from traceglass.parsers.registry import Format
from traceglass.parsers.torsh.reader import EXPECTED, is_blank, kind_of, read

TORSH = Format(
    name="torsh",
    family="profile",
    sniff=lambda head: kind_of(head) is not None,
    read=read,
    expected=EXPECTED,
    file_name=lambda name: name.endswith(("_scalars.log", "_histograms.log")),
    is_blank=is_blank,
    settings=("start_is_end",),
)

__all__ = ["TORSH"]
