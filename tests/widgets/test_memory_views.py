import re
from pathlib import Path

import pandas as pd
import pytest

import traceglass as tg
from support.xla import ASSIGNMENT, PROTO, recorded, write_chain
from traceglass.schema import executable as schema


@pytest.fixture(scope="module")
def step():
    return tg.load(recorded("train_step", PROTO)[1])


def test_the_preview_has_the_peak_the_advice_and_a_picture(step):
    output = step._repr_mimebundle_()[0]
    assert output["text/plain"].startswith("jit_train_step: peak 1.34 MiB, 240 KiB arguments")
    assert 'donate_argnames="params"' in output["text/plain"]
    assert 'src="data:image/png' in output["text/html"]


def test_filtered_buffers_are_not_given_the_programs_peak(step):
    arguments = step.buffers.query("kind == 'argument'")
    view = tg.widgets.MemoryView(arguments, memory=step.memory)
    assert repr(view) == "<MemoryView at most 240 KiB, 4 buffers>"
    view.selection = arguments["id"][:1]
    pd.testing.assert_frame_equal(view.selected, arguments[:1])


def test_a_frame_of_ones_own_needs_four_columns():
    own = pd.DataFrame({"bytes": [100, 50], "offset": [0, 100], "start": [0, 2], "end": [2, 3]})
    assert repr(tg.widgets.MemoryView(own)) == "<MemoryView at most 150 B, 2 buffers>"
    with pytest.raises(ValueError, match=r"needs the columns \['offset'\]"):
        tg.widgets.MemoryView(own.drop(columns="offset"))
    with pytest.raises(ValueError, match="start <= end"):
        tg.widgets.MemoryView(own.assign(end=1))


def test_the_chart_counts_a_donated_argument_once():
    memory = {"argument_bytes": 500, "output_bytes": 300, "alias_bytes": 200, "temp_bytes": 50}
    chart = tg.widgets.charts.executable_memory(memory)
    parts = dict(zip(chart.data["part"], chart.data["bytes"], strict=True))
    assert parts == {"arguments": 300, "donated": 200, "outputs": 100, "temporaries": 50}
    assert chart.to_dict()["encoding"]["color"]["field"] == "part"


def test_an_executable_without_a_peak_still_has_its_chart():
    explorer = tg.load(recorded("scan", ASSIGNMENT)[1]).explorer
    assert b"Arguments, outputs and temporaries" in explorer._resource("charts")


def test_a_large_executable_stays_within_the_budget(tmp_path, monkeypatch):
    write_chain(tmp_path, 3000)
    executable = tg.load(tmp_path / "proto")["chain"]

    def output(budget):
        monkeypatch.setattr(tg.widgets.options, "embed_budget", budget)
        return executable._repr_mimebundle_()[0]["text/html"].encode()

    least = len(output(0))  # The viewer and one row are there whatever the budget.
    html = output(least + 5000)
    assert least < len(html) <= least + 5000
    assert b'"partial":true' in html


@pytest.mark.parametrize(
    "table", [schema.ALLOCATIONS, schema.BUFFERS, schema.USAGE, schema.FINDINGS, schema.MODULES]
)
def test_the_manual_describes_every_column(table):
    page = (Path(__file__).parents[2] / "docs/xla.md").read_text()
    section = page.partition(f"### {table.name}\n")[2].partition("\n#")[0]
    assert set(table.columns) - set(re.findall(r"`(\w+)`", section)) == set()
