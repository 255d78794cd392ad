"""In JupyterLab, keys stay in a view, and its selection is saved with the notebook."""

import re

import pytest
from playwright.sync_api import expect

from support import chrome
from support.lab import write_notebook
from support.views import drag, gpu_steps, tab

pytestmark = pytest.mark.slow


def test_keys_stay_in_views_and_their_selections_outlast_the_kernel(lab, page, log_bytes):
    (lab.root / "steps.json").write_bytes(chrome.text(gpu_steps()))
    (lab.root / "errors.log").write_bytes(log_bytes("breaks"))
    notebook = lab.open(page, write_notebook(lab.root / "habits.ipynb").name)
    profile = notebook.run("import traceglass as tg\nprofile = tg.load('steps.json')\nprofile")
    trace = notebook.run("trace = tg.load('errors.log')\ntrace")
    expect(page.locator(".shell[data-live=true]")).to_have_count(2)
    cells = notebook.cells().count()

    def expect_keys_to_stay(output):
        expect(output.locator(".shell:focus-within")).to_have_count(1)
        for key in ("d", "d", "x", "b", "Escape", "d", "d"):
            page.keyboard.press(key)
        assert notebook.cells().count() == cells

    lanes = profile.locator("canvas.lanes[data-view]")
    lanes.scroll_into_view_if_needed()
    drag(profile.locator(".ruler"), 0.1, 0.2)
    expect_keys_to_stay(profile)
    page.wait_for_function(
        "(lanes) => parseFloat(lanes.dataset.view) > 4e5", arg=lanes.element_handle()
    )
    profile.locator("header").click()
    expect_keys_to_stay(profile)

    trace.get_by_role("option").first.click()
    trace.get_by_role("button", name="Open torch").click()
    expect_keys_to_stay(trace)
    trace.get_by_role("button", name="Close record").click()
    expect_keys_to_stay(trace)

    tab(profile, "Kernels").click()
    profile.get_by_role("row").filter(has_text="gemm").click()
    notebook.wait_for_value("profile.explorer.selected.name.tolist()", "['gemm']")
    notebook.run("trace.explorer.selection = trace.compiles.function == 'clean'")
    expect(trace.locator("traceglass-choice")).to_have_attribute(
        "data-choice", re.compile(r'^\{"selection":\[9\],"region":\{\}')
    )
    expect(profile.locator("traceglass-choice")).to_have_count(1)
    notebook.command("docmanager:save")
    notebook.shut_down()

    lab.open(page, "habits.ipynb", kernel=False)
    expect(page.locator(".whole-name")).to_have_text("gemm")
    expect(page.locator(".detail .title")).to_contain_text("clean")
