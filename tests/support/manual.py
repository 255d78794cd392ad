"""The examples that the manual's pages for jobs open with."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
# For each page, what its example has to say.
JOBS = {
    "runs.md": "for value in values",
    "jax.md": "the shape of x changes",
    "compile-advice.md": "self.calls changed",
    "memory.md": "history.append",
    "ranks.md": "write_metrics",
    "graphs.md": "post_grad",
    "diff.md": "faster",
    "reports.md": "report.html",
    "ci.md": "FAILED: 1 graph break",
}


def opening_example(page):
    """The notebook cells that come before the page's first picture."""
    opening = (DOCS / page).read_text().partition("\n![")[0]
    return re.findall(r"^```python\n(.*?)\n```", opening, re.DOTALL | re.MULTILINE)
