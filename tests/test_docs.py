"""The reference stays in step with the code."""

import re
from pathlib import Path

import duckdb
import pytest

import traceglass as tg
from traceglass import cli
from traceglass.schema import (
    PROBLEMS,
    Table,
    attribution,
    comparison,
    diff,
    findings,
    graph,
    jax_trace,
    lowering,
    memory,
    profile,
    rlx,
    run,
    trace,
    triton,
)

ROOT = Path(__file__).parents[1]
MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PAGES = {
    trace: "tables.md",
    profile: "profile-tables.md",
    graph: "graph-tables.md",
    lowering: "graph-tables.md",
    memory: "memory-tables.md",
    rlx: "rlx.md",
    attribution: "attribution.md",
    diff: "diff.md",
    findings: "findings.md",
    run: "run-tables.md",
    comparison: "run-tables.md",
    triton: "triton.md",
}
INTERNAL = (profile.FLOW_POINTS, profile.FRAMES, profile.UNRECORDED, diff.ALIGNED, *run.SHOWN)
INTERNAL += (memory.EVENTS, memory.HELD, memory.ORIGINS, profile.PROGRAMS, profile.PROGRAM_FILES)
INTERNAL += (profile.DEVICE_FACTS, profile.SYNCS, profile.OWN_TIMES)
INTERNAL += (triton.CONTENTS, triton.STAGE_TEXTS, triton.PYTHON)
TABLES = [
    (page, table)
    for schema, page in PAGES.items()
    for table in vars(schema).values()
    if isinstance(table, Table) and table not in INTERNAL
] + [("tables.md", PROBLEMS)]


@pytest.mark.parametrize(("page", "table"), TABLES, ids=lambda each: getattr(each, "name", each))
def test_every_column_is_described(page, table):
    _, *parts = re.split(r"^## (.+)$", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    described = set(re.findall(r"`(\w+)`", sections[table.name] + sections["Shared columns"]))
    assert set(table.columns) - described == set()


@pytest.mark.parametrize("page", MANUAL, ids=lambda path: path.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)$", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", each.replace(" ", "-")) for each in headings]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert {page.name for page in ROOT.glob("docs/*.md")} - listed == set()


def test_every_public_name_and_flag_is_in_the_manual(capsys):
    for command in cli.COMMANDS:
        with pytest.raises(SystemExit):
            cli.main([command, "--help"])
    flags = set(re.findall(r"--[a-z-]+[a-z]", capsys.readouterr().out)) - {"--help", "--output"}
    assert "--max-recompiles" in flags
    text = " ".join(page.read_text() for page in MANUAL)
    names = {*tg.__all__, *tg.widgets.__all__, *tg.parsers.__all__, *flags}
    assert names - set(re.findall(r"--[a-z-]+|\w+", text)) == set()


def test_the_query_for_artifacts_finds_every_one(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (trace := recorded("breaks")).save("trace")
    (query,) = re.findall(r"select a\.name.*?;", (ROOT / "docs/saving.md").read_text(), re.DOTALL)
    assert sum(text is not None for _, text in duckdb.sql(query).fetchall()) == len(trace.artifacts)


@pytest.mark.parametrize("table", jax_trace.TABLES, ids=lambda table: table.name)
def test_every_column_of_a_jax_trace_is_described(table):
    section = (ROOT / "docs/jax.md").read_text().split(f"### {table.name}\n")[1].split("\n#")[0]
    assert set(table.columns) <= set(re.findall(r"`(\w+)`", section))
