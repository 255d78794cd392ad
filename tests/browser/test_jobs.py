"""The manual's jobs as a reader does them: in JupyterLab, and then saved, with no kernel."""

import pytest
from playwright.sync_api import expect

from support import manual
from support.lab import write_notebook

pytestmark = pytest.mark.slow


def steady_text(view):
    """What it shows once it has drawn. The way back belongs to one visit, so it is left out."""
    view.page.wait_for_timeout(1000)
    return [line for line in view.inner_text().splitlines() if line != "← Back"]


@pytest.mark.parametrize(("job", "answer"), manual.JOBS.items())
def test_a_colleague_opens_the_answer_as_it_was_left(lab, page, job, answer):
    (folder := lab.root / job.removesuffix(".md")).mkdir()
    name = str(write_notebook(folder / "job.ipynb").relative_to(lab.root))
    notebook = lab.open(page, name)
    output = [notebook.run(cell) for cell in manual.opening_example(job)][-1]
    expect(output).to_contain_text(answer)
    expect(page.locator("[data-mime-type='application/vnd.jupyter.error']")).to_have_count(0)
    expect(page.get_by_text("get_ipython()")).to_have_count(0)

    view = output.locator(".shell")
    if view.count():
        expect(view).to_have_attribute("data-live", "true")
        view.locator(".finding, .linked-panes .row:has(.used), .row[role=row]").first.click()
        expect(output.locator("traceglass-choice")).to_have_count(1)
    left = [steady_text(each) for each in view.all()]
    notebook.command("docmanager:save")
    notebook.shut_down()

    output = lab.open(page, name, kernel=False).cells().last.locator(".jp-OutputArea")
    expect(output).to_contain_text(answer)
    view = output.locator(".shell")
    expect(view).to_have_count(len(left))
    assert [steady_text(each) for each in view.all()] == left
