"""Reports, opened from a file with no network."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import traceglass as tg
from support import chrome, logs


@pytest.fixture
def open_report(page, tmp_path):
    def open(result, **settings):
        path = result.to_html(tmp_path / "report.html", **settings)
        page.context.set_offline(True)
        page.goto(path.as_uri())
        return page.locator(".shell")

    return open


def follow_link(page):
    """As somebody who is sent the address."""
    address = page.url
    page.goto("about:blank")
    page.goto(address)


def test_a_link_restores_the_selected_compile_in_the_readers_theme(open_report, page, recorded):
    shell = open_report(recorded("errors"), title="<b>Why</b>", redact=True)
    expect(page.get_by_role("heading")).to_have_text("<b>Why</b>")
    expect(shell).to_have_css("background-color", "rgb(255, 255, 255)")
    shell.get_by_role("tab", name=re.compile("^Compiles")).click()
    shell.get_by_role("gridcell", name="1/0").click()
    expect(page).to_have_url(re.compile("#tab=Compiles&select=1$"))

    page.emulate_media(color_scheme="dark")
    follow_link(page)
    expect(shell.get_by_role("row", selected=True)).to_contain_text("1/0")
    expect(shell).to_have_css("background-color", "rgb(17, 17, 17)")
    shell.get_by_role("tab", name="Artifacts").click()
    expect(shell.get_by_role("document")).to_contain_text("~/project/errors.py")

    page.evaluate("location.hash = 'tab=Nothing&select=x,999&range=1'")
    expect(shell.get_by_role("tab", name="Findings")).to_have_attribute("aria-selected", "true")


def test_a_link_restores_the_selected_span_and_charts_are_drawn(open_report, page):
    shell = open_report(chrome.load(*chrome.training_step()))
    shell.locator(".finding").last.click()
    expect(page).to_have_url(re.compile(r"#finding=\d&select="))
    follow_link(page)
    expect(shell.get_by_role("option", selected=True)).to_contain_text("sync-in-step")
    shell.get_by_role("tab", name="Selection").click()
    expect(shell.locator(".whole-name")).to_have_text("cudaStreamSynchronize")
    shell.get_by_role("tab", name="Charts").click()
    expect(shell.locator(".charts img").first).not_to_have_js_property("naturalWidth", 0)


def test_artifacts_in_many_blocks_open_whole(open_report, monkeypatch):
    monkeypatch.setattr("traceglass.widgets._report._BLOCK_BYTES", 30)
    texts = {f"note{n}": f"text é {n} " * (n % 3 + 1) for n in range(8)}
    inside = (logs.artifact(name, text, id="0/0") for name, text in texts.items())
    shell = open_report(tg.load(logs.compile("0/0", *inside)))
    shell.get_by_role("tab", name="Artifacts").click()
    for name in [*texts, "note0"]:
        shell.get_by_role("option", name=name).click()
        expect(shell.get_by_role("document")).to_contain_text(texts[name].strip())


def test_an_opened_source_fills_the_room_of_the_details(open_report):
    fixtures = Path(__file__).parents[1] / "fixtures"
    shell = open_report(tg.load(fixtures / "breaks.log.zst", source_root=fixtures / "programs"))
    shell.get_by_role("option").first.get_by_role("button").click()
    source = shell.locator(".pane.source")
    expect(source).to_contain_text("def shared")
    inner, outer = source.bounding_box(), shell.bounding_box()
    assert inner["y"] + inner["height"] == pytest.approx(outer["y"] + outer["height"], abs=4)


def test_a_diff_names_the_model_under_a_librarys_decorator(open_report):
    def trace(ops):
        tree = "source=L['self'], accessed_by=x, type=<class 'models.Decoder'>"
        guards = logs.record("dynamo_cpp_guards_str", payload=tree, id="0/0")
        where = {"name": "wrapper", "file": "/v/site-packages/transformers/generic.py"}
        return tg.load(logs.compile("0/0", guards, metrics={"graph_op_count": ops}, **where))

    diff = tg.diff(trace(1), trace(2))
    assert set(diff.compiles["wraps"]) == set(diff.artifacts["wraps"]) == {"Decoder"}
    assert "Decoder" in str(diff)
    shell = open_report(diff)
    shell.get_by_role("tab", name=re.compile("^Compiles")).click()
    expect(shell.get_by_role("gridcell", name="Decoder")).to_be_visible()


def test_a_kind_from_outside_has_a_report_with_its_findings_and_tables(open_report, loss_log):
    shell = open_report(tg.load(loss_log))
    expect(shell.locator(".advice")).to_contain_text("What to do. Lower lr.")
    shell.get_by_role("tab", name="losses").click()
    expect(shell.get_by_role("row").last).to_have_text("30.75")


def test_no_findings_says_what_could_not_be_checked(open_report):
    shell = open_report(chrome.load(chrome.span("a", 0, 1)))
    shell.get_by_role("tab", name="Findings").click()
    expect(shell.locator(".no-findings")).to_contain_text("as the profile has no device activity")
