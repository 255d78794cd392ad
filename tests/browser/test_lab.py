"""The main job in a real JupyterLab: live, reopened, untrusted and exported."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

from support import logs
from support.lab import write_notebook

CAPTURE = """%%traceglass -o run
def model(x):
    y = x.relu()
    print("<b id=injected>")
    return y * 2

compiled = torch.compile(model, backend="eager")
for rows in (2, 3):
    compiled(torch.ones(rows))"""


@pytest.fixture
def notebook(lab, page, request):
    name = f"{request.node.name}.ipynb"
    write_notebook(lab.root / name)
    notebook = lab.open(page, name)
    yield notebook
    notebook.shut_down()


@pytest.fixture(scope="module")
def saved(lab, browser):
    """A notebook that captured a cell in JupyterLab, was saved there, and lost its kernel."""
    path = write_notebook(lab.root / "saved.ipynb")
    with browser.new_context() as context:
        notebook = lab.open(context.new_page(), path.name)
        notebook.run("%load_ext traceglass\nimport torch")
        live(notebook.run(CAPTURE))
        notebook.command("docmanager:save")
        notebook.shut_down()
    return path


def live(output):
    shell = output.locator(".shell")
    expect(shell).to_have_attribute("data-live", "true")
    return shell


def open_log(lab, notebook, log, last="trace"):
    (lab.root / "input.log").write_bytes(log)
    return notebook.run(f"import traceglass as tg\ntrace = tg.load('input.log')\n{last}")


def explore(shell):
    """What a colleague does with the captured cell."""
    expect(shell.get_by_role("option").first).to_contain_text('In[2]:4print("<b id=injected>")')
    shell.get_by_role("tab", name=re.compile("^Compiles")).click()
    shell.get_by_role("gridcell", name="1/0").click()
    shell.get_by_role("tab", name="Artifacts").click()
    expect(shell.get_by_role("document")).to_contain_text("# File: In[2]:5 in")
    expect(shell.get_by_role("document")).to_contain_text("y * 2")
    expect(shell.page.locator("#injected")).to_have_count(0)


def test_a_captured_cell_is_explored_and_selection_goes_both_ways(notebook):
    notebook.run("%load_ext traceglass\nimport torch")
    shell = live(notebook.run(CAPTURE))
    expect(shell.locator("header")).to_contain_text("2 graph breaks at 1 line")
    explore(shell)
    notebook.wait_for_value("run.trace.explorer.selection", "[1]")
    assert notebook.value("run.trace.explorer.selected.compile_id.tolist()") == "['1/0']"

    shell.get_by_role("gridcell", name="0/0").click(modifiers=["ControlOrMeta"])
    notebook.wait_for_value("run.trace.explorer.selection", "[1, 0]")

    notebook.run("run.trace.explorer.selection = [2]")
    expect(shell.get_by_role("row", selected=True)).to_contain_text("0/1")
    shell.get_by_role("tab", name="Summary").click()
    expect(shell.locator(".summary")).to_contain_text("expected 2, actual 3")

    shell.locator(".summary").get_by_role("button", name="In[2]:4").click()
    expect(shell.locator(".source .cursor")).to_have_text('    print("<b id=injected>")')


def test_keys_typed_in_a_view_are_not_notebook_commands_but_others_still_are(
    lab, notebook, log_bytes
):
    shell = live(open_log(lab, notebook, log_bytes("breaks")))
    cells = notebook.cells().count()
    shell.get_by_role("tab", name=re.compile("^Compiles")).click()
    shell.get_by_role("searchbox", name="Search").click()
    notebook.page.keyboard.type("add dd b x m")
    expect(shell.get_by_role("searchbox", name="Search")).to_have_value("add dd b x m")
    shell.get_by_role("searchbox", name="Search").fill("")

    shell.get_by_role("row").nth(1).click()
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        notebook.page.keyboard.press(key)
    notebook.wait_for_value("trace.explorer.selection", "[1]")
    assert notebook.cells().count() == cells

    notebook.page.keyboard.press("Shift+Enter")
    expect(notebook.cells()).to_have_count(cells + 1)


@pytest.mark.slow
def test_views_work_inside_a_box(lab, notebook, log_bytes):
    box = (
        "import ipywidgets\ntrie = tg.widgets.StackTrie(trace.stacks)\n"
        "ipywidgets.HBox([trace.explorer, trie])"
    )
    output = open_log(lab, notebook, log_bytes("breaks"), box)
    explorer, trie = output.locator(".shell").first, output.locator(".shell").nth(1)
    trie.get_by_role("button", name="1/0").click()
    notebook.wait_for_value("trie.selected.function.tolist()", "['shared']")
    notebook.run("trace.explorer.selection = [9]")
    explorer.get_by_role("tab", name="Artifacts").click()
    expect(explorer.get_by_role("document")).to_contain_text("tanh")
    assert min(view.bounding_box()["width"] for view in (explorer, trie)) > 400


@pytest.mark.slow
def test_what_the_budget_left_out_comes_from_the_kernel(lab, notebook, log_bytes):
    last = "tg.widgets.options.embed_budget = 0\ntrace"
    shell = live(open_log(lab, notebook, log_bytes("breaks"), last))
    shell.get_by_role("tab", name="Compiles 10").click()
    shell.get_by_role("row").filter(has_text="clean").click()
    shell.get_by_role("tab", name="Artifacts").click()
    expect(shell.get_by_role("document")).to_contain_text("tanh")
    expect(shell.locator("footer")).to_have_count(0)

    (lab.root / "input.log").write_bytes(logs.compile("0/0"))
    shell.get_by_role("option").filter(has_text="compilation_metrics").click()
    expect(shell).to_contain_text("has changed since it was loaded")


@pytest.mark.slow
def test_a_view_is_useful_while_the_kernel_is_busy_and_keeps_the_choice(lab, notebook, log_bytes):
    (lab.root / "input.log").write_bytes(log_bytes("breaks"))
    output = notebook.run(
        "import os, time, traceglass as tg\ntrace = tg.load('input.log')\ndisplay(trace)\n"
        "while not os.path.exists('released'): time.sleep(0.05)",
        wait=False,
    )
    output.get_by_role("tab", name=re.compile("^Compiles")).click()
    output.get_by_role("row").filter(has_text="clean").click()
    expect(output.locator(".title")).to_contain_text("clean")
    (lab.root / "released").touch()
    live(output)
    notebook.wait_for_value("trace.explorer.selection", "[9]")


def test_the_saved_notebook_is_interactive_without_a_kernel(lab, page, saved):
    lab.open(page, saved.name, kernel=False)
    shell = page.locator(".shell")
    explore(shell)
    expect(shell).to_have_attribute("data-live", "false")


def test_untrusted_it_shows_a_readable_preview(lab, page, saved):
    # Any change breaks the signature that made it trusted.
    notebook = nbformat.read(saved, as_version=4)
    notebook.metadata["author"] = "a colleague"
    nbformat.write(notebook, lab.root / "untrusted.ipynb")
    lab.open(page, "untrusted.ipynb", kernel=False)
    preview = page.locator(".jp-RenderedHTML:not(:empty)")
    expect(preview).to_contain_text("2 graph breaks at 1 line")
    row = preview.get_by_role("row").filter(has_text="Dynamo cannot trace this call to print")
    expect(row).to_contain_text('In[2]:4 print("<b id=injected>")')
    assert len(preview.inner_text()) < 2000
    expect(page.locator(".shell, #injected")).to_have_count(0)


def test_exported_to_html_it_is_interactive_offline(lab, page, saved, tmp_path):
    path = shutil.copy(saved, tmp_path)
    command = [sys.executable, "-m", "nbconvert", "--to", "html", path]
    subprocess.run(command, check=True, env=lab.environment)
    # nbconvert's own template asks for require.js and MathJax. They get nothing, as offline, but
    # without an error, so that any error in the console is ours.
    requested = []
    page.route(
        re.compile("^http"),
        lambda route: (requested.append(route.request.url), route.fulfill(body="")),
    )
    page.goto((tmp_path / "saved.html").as_uri())
    explore(page.locator(".shell"))
    assert [url for url in requested if "require" not in url and "mathjax" not in url] == []
