"""Print the findings with advice or, if there are none, the main tables."""

import argparse
import shutil
import textwrap

from traceglass.analysis.rows import records
from traceglass.cli.inputs import notes, opened, problems
from traceglass.cli.terminal import say, say_json
from traceglass.compile_trace import CompileTrace
from traceglass.gate import finding_line
from traceglass.schema.text import duration, one_line


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    result = opened(args.input, args)
    diagnosed = hasattr(type(result), "findings")
    findings = records(result.findings) if diagnosed else None
    kind, _, summary = repr(result)[1:-1].partition(" ")
    damage = problems(result)
    if args.json:
        about = {"kind": kind, "summary": summary, "notes": notes(result)}
        say_json({**about, "findings": findings, "problems": damage})
        return 0
    if not findings and not isinstance(result, CompileTrace):
        say(str(result))
        return 0
    say(summary)
    if findings == []:
        say("No findings.")
    width = min(shutil.get_terminal_size().columns, 100)
    for row in findings or ():
        say(f"\n{finding_line(row, args.input)}")
        cost = row["cost_ns"] and f"Cost: {duration(row['cost_ns'])}."
        for text in (row.get("code"), " ".join(filter(None, (cost, row["advice"])))):
            for line in textwrap.wrap(one_line(text or "", 2000), max(width - 4, 20)):
                say(f"    {line}")
    return 0
