"""Keeps a view's selection, tab and finding in the notebook.

Sending the whole output again would take megabytes for each click, and restart the view. So the
first change adds a small, invisible output to the view's cell, and later ones update it.
`js/src/data/kept-choice.ts` reads it.
"""

import json
import uuid
from collections.abc import Mapping
from html import escape

from IPython.core.getipython import get_ipython


class KeptChoice:
    """It belongs to the cell that is running when it is made. Without ipykernel it does nothing."""

    def __init__(self, view_id: str) -> None:
        self._view_id = view_id
        self._publisher = getattr(get_ipython(), "display_pub", None)
        self._cell = getattr(self._publisher, "parent_header", None)
        self._display_id: str | None = None

    def write(self, choice: Mapping[str, object]) -> None:
        if not (self._publisher and self._cell):
            return
        kind = "update_display_data" if self._display_id else "display_data"
        self._display_id = self._display_id or uuid.uuid4().hex
        text = escape(json.dumps(choice, separators=(",", ":")))
        html = (
            f'<traceglass-choice data-view="{self._view_id}" data-choice="{text}">'
            "</traceglass-choice>"
        )
        content = {
            "data": {"text/html": html, "text/plain": ""},
            "metadata": {},
            "transient": {"display_id": self._display_id},
        }
        # `display` would write to the cell that is running now, if there is one.
        self._publisher.session.send(self._publisher.pub_socket, kind, content, parent=self._cell)
