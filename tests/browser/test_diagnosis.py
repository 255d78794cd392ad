"""The explorer's Findings, Recompiles, Export and Ranks tabs, on saved output."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import traceglass as tg
from support import logs

MARKUP = "<img src=x onerror=\"document.title='run'\">"


def tab(shell, name):
    shell.get_by_role("tab", name=name).click()


@pytest.fixture(scope="module")
def two_ranks():
    return tg.load(Path(__file__).parents[1] / "fixtures" / "ranks")


def test_it_opens_on_the_worst_finding_with_its_advice_and_history(show, recorded, line_of):
    shell = show(recorded("recompiles"))
    chosen = shell.get_by_role("option", selected=True)
    expect(chosen).to_contain_text(f"recompiles.py:{line_of('recompiles', 'GUARD tag')}")
    expect(chosen).to_contain_text("recompile-limit")
    advice = shell.locator(".advice")
    expect(advice.locator(".remedy code").last).to_have_text("torch._dynamo.config.recompile_limit")
    expect(advice).to_contain_text("tag 'a' → 'bb'")
    advice.get_by_role("button", name="6/1").click()
    expect(shell.locator(".title")).to_contain_text("6/1")


def test_findings_are_searched_chosen_by_key_and_lead_to_torchs_record(show, page, recorded):
    shell = show(recorded("breaks"))
    shell.get_by_role("searchbox", name="Search").fill("rule:break shared")
    shell.get_by_role("listbox", name="Findings").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(shell.locator(".advice")).to_contain_text("return shared(x + 2) * 3")
    shell.get_by_role("button", name="Open torch").click()
    expect(shell.get_by_role("document")).to_contain_text("Graph break in user code")


@pytest.mark.parametrize("name", ["Findings", "Failures"])
def test_only_the_clicked_row_looks_chosen(show, recorded, name):
    shell = show(recorded("breaks"))
    tab(shell, name)
    both = shell.get_by_role("option").filter(has_text="BREAK loop")
    expect(both).to_have_count(2)
    both.last.click()
    expect(shell.get_by_role("option", selected=True)).to_have_count(1)
    expect(both.last).to_have_attribute("aria-selected", "true")


def test_a_break_without_a_restart_never_looks_clean(show):
    reason = logs.artifact("dynamo_graph_break_reason", "Data-dependent branching", id="0/0")
    trace = tg.load(logs.compile("0/0", reason))
    shell = show(trace)
    for name in ("Stacks", "Compiles", "Failures"):
        tab(shell, name)
        expect(shell.get_by_role("tabpanel").first.locator(".tone-break").first).to_be_visible()
        expect(shell.locator(".tone-ok")).to_have_count(0)
    assert " ok " not in trace._repr_mimebundle_()[0]["text/plain"]


def test_a_history_shows_what_changed_at_each_step(show, recorded):
    shell = show(recorded("recompiles"))
    tab(shell, "Recompiles")
    shell.get_by_role("searchbox", name="Search").fill("function:shape")
    steps = shell.get_by_role("tree", name="Recompiles").get_by_role("treeitem")
    expect(steps).to_contain_text(["2 recompiles", "First", "4 → 8, now dynamic", "2 to 16 → 32"])
    steps.last.click()
    expect(shell.locator(".title")).to_contain_text("0/2")


def test_the_export_report_explains_a_guard_and_shows_the_program(show, recorded):
    shell = show(recorded("draft_export"))
    shell.get_by_role("button", name="More under Export").click()
    expect(shell.locator(".expression .line")).to_contain_text(["2*u0 > 5", "mul", "u0from data"])
    for text in ("Locals", "User stack", "Framework stack", "_call_impl"):
        expect(shell.locator(".summary")).to_contain_text(text)
    shell.get_by_role("option", name="demo.misfaked").click()
    expect(shell.locator(".summary")).to_contain_text("torch.bfloat16")
    shell.get_by_role("option", name="Exported program").click()
    expect(shell.get_by_role("document")).to_contain_text("ExportedProgram")


def test_ranks_show_both_sides_of_where_they_part(show, two_ranks):
    shell = show(two_ranks)
    tab(shell, "Ranks")
    expect(shell.get_by_role("columnheader", name="▾")).to_have_text("▾ 0/1")
    shell.get_by_role("button", name="Collectives: differ").click()
    expect(shell.locator(".parting")).to_contain_text(["1/0 all_reduce_", "1/0 all_gather"])
    expect(shell.get_by_role("columnheader", name="▾")).to_have_text("▾ 1/0")
    shell.get_by_title("1/0 on rank 1").click()
    expect(shell.locator(".title")).to_contain_text("exchange")
    expect(shell.locator(".title")).to_contain_text("rank 1")


def test_many_ranks_fold_and_the_timeline_has_the_slowest(show, page, tmp_path):
    (folder := tmp_path / "job").mkdir()
    ranks = [
        logs.graph("0/0", ["all_reduce_"], ns=1000 + 500 * (rank == 77)) for rank in range(200)
    ]
    ranks[50] = logs.graph("0/0", ["broadcast_"], ns=1000)
    shell = show(tg.load(logs.job(folder, *ranks)))
    tab(shell, "Ranks")
    expect(shell.get_by_role("rowheader")).to_contain_text(["ranks 0-49, 51-199", "rank 50"])
    expect(shell.locator(".rank-lanes > div")).to_contain_text(
        ["rank 0", "rank 50", "rank 77 3.00 µs"]
    )
    expect(shell.get_by_role("grid", name="Estimated")).to_contain_text("3.00 µs on rank 77")
    shell.get_by_role("button", name="Execution order: not checked").click()
    expect(shell.locator(".verdict")).to_contain_text("record_and_log_graph_execution_order")

    shell.get_by_role("searchbox", name="Search").fill("50")
    expect(shell.get_by_role("rowheader")).to_have_count(1)
    shell.get_by_role("grid", name="Ranks by compile").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(shell.locator(".title")).to_contain_text("rank 50")


def test_markup_stays_text_in_every_tab(show, page, tmp_path):
    (folder := tmp_path / "job").mkdir()
    guard = {"expr": f"`{MARKUP}`", "frame_locals": {"locals": {MARKUP: MARKUP}}}
    log = logs.graph("0/0", [MARKUP]) + logs.record("propagate_real_tensors_provenance", guard)
    log += logs.artifact("recompile_reasons", f"0/0: tag == {MARKUP}", id="0/1") + logs.graph("0/1")
    shell = show(tg.load(logs.job(folder, log, logs.graph("0/0") + logs.graph("0/1"))))
    for name in ("Findings", "Recompiles", "Ranks", "Export"):
        tab(shell, name)
        expect(shell).to_contain_text("<img src=x onerror=")
        assert page.locator("img").count() == 0
    assert page.title() == ""


def test_the_ranks_tab_fits_700_pixels(show, page, two_ranks):
    page.set_viewport_size({"width": 716, "height": 900})
    shell = show(two_ranks)
    tab(shell, "Ranks")
    assert shell.locator(".ranks").evaluate("pane => pane.scrollWidth <= pane.clientWidth")
