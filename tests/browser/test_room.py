"""Small windows, and very long lists."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import traceglass as tg
from support import chrome, logs, triton
from support.allocator import Allocator, train
from support.views import gpu_steps, tab

pytestmark = pytest.mark.slow
FIXTURES = Path(__file__).parents[1] / "fixtures"

# Opens every tab, and names each scrolling box that shows less than three rows of what it holds.
CRAMPED = """async (shell) => {
    const settled = () => new Promise((done) => setTimeout(done, 150));
    const [seen, found] = [new Set(), []];
    const name = (tab) => tab.parentElement.ariaLabel + "/" + tab.firstChild.textContent;
    const unseen = () => [...shell.querySelectorAll("[role=tab]")].findLast((each) =>
        !seen.has(name(each)));
    for (let tab = unseen(); tab; tab = unseen()) {
        const opened = name(tab);
        seen.add(opened);
        tab.click();
        await settled();
        const boxes = ".pane, .list, .scroller, .graph-scroller, .summary, .facts, .charts";
        for (const box of shell.querySelectorAll(boxes)) {
            if (box.offsetParent && box.clientHeight + 1 < Math.min(box.scrollHeight, 72))
                found.push(`${opened}: ${box.className} is ${box.clientHeight} px`);
        }
        if (shell.scrollWidth > shell.clientWidth + 1) found.push(`${opened}: too wide`);
    }
    return found;
}"""


def provenance(recorded):
    return tg.Run(recorded("provenance"), tg.load(FIXTURES / "provenance.json.zst"))


def graphs(recorded):
    return [recorded("provenance").graph("0/0", stage) for stage in ("forward", "joint")]


RESULTS = {
    "trace": lambda recorded: recorded("recompiles"),
    "ranks": lambda recorded: tg.load(FIXTURES / "ranks"),
    "profile": lambda recorded: chrome.load(*gpu_steps()),
    "run": provenance,
    "attribution": lambda recorded: provenance(recorded).attribution,
    "lowering": lambda recorded: recorded("provenance").lowering("0/0"),
    "memory": lambda recorded: tg.load(train(Allocator(), keep=True).dump()),
    "dump": lambda recorded: tg.load(FIXTURES / "xla/dump.zip"),
    "diff": lambda recorded: tg.diff(recorded("breaks"), recorded("errors")),
    "graph diff": lambda recorded: tg.diff(*graphs(recorded)),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_pane_is_usable_in_a_window_of_500_by_700(visit, recorded, kind):
    shell = visit(RESULTS[kind](recorded), width=500, height=700)
    assert shell.evaluate(CRAMPED) == []


def test_a_narrow_window_stacks_linked_panes_and_marks_every_shortened_name(visit, recorded):
    shell = visit(RESULTS["lowering"](recorded), width=420, height=700)
    expect(panes := shell.locator(".linked-panes > *")).to_have_count(4)
    assert min(pane.bounding_box()["width"] for pane in panes.all()) > 350
    shell = visit(recorded("recompiles"), width=420, height=700)
    cut = shell.locator(".middle > *, .path > *").evaluate_all(
        "(parts) => parts.filter((p) => p.scrollWidth > p.clientWidth).map((p) => p.clientWidth)"
    )
    assert min(cut) >= 12  # A letter, and the ellipsis.


def test_the_stages_of_a_kernel_keep_their_room_in_a_low_window(visit, tmp_path):
    triton.unpack(tmp_path)
    shell = visit(tg.load(tmp_path / "kernels.ndjson"), width=1000, height=600)
    expect(shell.get_by_role("listbox", name="TTIR")).to_be_visible()
    panes = shell.locator(".linked-panes").get_by_role("listbox").all()
    assert min(pane.bounding_box()["height"] for pane in panes) > 140
    panes[-1].scroll_into_view_if_needed()
    expect(panes[-1]).to_be_in_viewport(ratio=0.9)


def test_the_end_of_three_million_rows_can_be_reached(visit):
    text = "first\n" + "x\n" * 3_000_000 + "before\nlast"
    shell = visit(
        tg.load(logs.compile("0/0", logs.record("dynamo_output_graph", payload=text, id="0/0")))
    )
    tab(shell, "Artifacts").click()
    lines = shell.get_by_role("document")
    expect(lines).to_contain_text("first")
    lines.evaluate("(box) => box.scrollTo(0, box.scrollHeight)")
    expect(lines.get_by_text("last")).to_be_in_viewport(ratio=0.9)
    lines.hover()
    shell.page.mouse.wheel(0, -18)
    expect(lines.get_by_text("last")).not_to_be_in_viewport(ratio=0.5)
    expect(lines.get_by_text("before")).to_be_in_viewport(ratio=0.9)
    shell.get_by_label("Find in text").fill("first")
    expect(lines.get_by_text("first")).to_be_in_viewport()
