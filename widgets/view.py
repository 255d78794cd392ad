"""What every view shares: two-way selection, answering the browser, and its notebook output."""

import operator
import sys
import uuid
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, BinaryIO, ClassVar

import anywidget
import numpy as np
import pandas as pd
import traitlets
from IPython.core.getipython import get_ipython

from traceglass.schema import Detail, FormatError
from traceglass.schema.profile import SpanStore
from traceglass.widgets import _budget, _colab, _embed, _report
from traceglass.widgets._budget import OVERVIEW, WHOLE, Gate, Pack, Portion, Wanted
from traceglass.widgets._bundle import Bundle
from traceglass.widgets._kept_choice import KeptChoice
from traceglass.widgets._options import in_colab, in_marimo, options, reporting, wants_widget
from traceglass.widgets._preview import Preview
from traceglass.widgets._redact import WITHHELD, Redactor


class _Ids(traitlets.List[int]):
    """Takes any iterable of integers, such as a column of a DataFrame, or a mask of the rows."""

    def validate(self, obj: Any, value: Any) -> list[int]:
        try:
            values = value if isinstance(value, pd.Series | np.ndarray) else list(value)
            if len(values) and pd.api.types.infer_dtype(values) == "boolean":
                return list(obj._ids_where(values))  # noqa: SLF001
            return list(dict.fromkeys(operator.index(id) for id in values))
        except TypeError:
            raise traitlets.TraitError(
                "selection takes a list of integers from the table's `id` column, or a boolean "
                f"for each row, not {value!r}"
            ) from None


class View(anywidget.AnyWidget):
    """A view of one table's rows.

    Data stays out of traits. The viewer asks for resources by key: `overview` first, the rest as
    the user opens them. They come from the output itself if they were embedded, else from here.
    """

    _esm = _embed.static("bridge.js")
    _viewer: ClassVar[str]
    """The name of its script in `static/`."""
    _row_weight: ClassVar[int] = 0
    """What one row has cost to make, as `Wanted.size` counts. It leaves less time for embedding."""

    _view_id = traitlets.Unicode().tag(sync=True)
    selection = _Ids(help="The `id` of each selected row. Setting it changes the view.").tag(
        sync=True
    )

    _region = traitlets.Dict().tag(sync=True)
    """A selection too large to list: `{"kind": ..., "of": [numbers]}`, or empty."""

    _opened = traitlets.Dict()
    """The tab and the finding that are open in the browser."""

    _kept: KeptChoice | None = None
    """Of the cell that showed the view last."""

    def __init__(
        self, rows: pd.DataFrame | SpanStore, ids: pd.Series | pd.Index, detail: Detail | None
    ) -> None:
        if not ids.is_unique:
            raise ValueError(
                "the `id` column has repeats, so a selection would be ambiguous; "
                "show one trace's rows at a time"
            )
        self._rows = rows
        self._ids = ids if isinstance(ids, pd.Index) else pd.Index(ids)
        self._detail = detail
        # A view has no width of its own, so in a box it has to ask for some.
        super().__init__(_view_id=uuid.uuid4().hex, layout={"width": "100%", "min_width": "0"})
        self.on_msg(self._answer)
        if in_marimo():
            self._close_with_comm()

    @property
    def selected(self) -> pd.DataFrame:
        """The selected rows, in the table's order and with all of its columns."""
        if self._region and not self.selection:
            positions = np.asarray(self._rows_in(self._region["kind"], self._region["of"]))
        else:
            positions = np.sort(self._ids.get_indexer(pd.Index(self.selection)))
        return self._rows.take(positions)

    @property
    def is_open(self) -> bool:
        return self.comm is not None

    def write_report(
        self, file: BinaryIO, *, title: str | None, note: str | None, redact: bool
    ) -> None:
        """Write the view as a page of its own, with all of its resources."""
        redactor = self._redactor if redact or options.redact else None
        clean = redactor.text if redactor else str

        def attempt() -> None:
            file.seek(0)
            file.truncate()
            preview = self._export_preview(redactor)
            heading = _report.Heading(
                clean(title or preview.title), clean(note or ""), bool(redactor)
            )
            keys, omitted = self._report_keys()
            content = _report.Content(
                self._viewer,
                self._settings(),
                keys,
                lambda key: self._export(key, redactor),
                omitted,
            )
            _report.write(file, heading, preview, content)

        with reporting():
            redactor.settled(attempt) if redactor else attempt()

    def close(self) -> None:
        """Take the view off the page, and let go of it here. Until then, ipywidgets keeps it."""
        # When the kernel ends, its outputs should stay as saved copies.
        if not self.is_open or sys.is_finalizing():
            return
        self.send({"type": "close"})
        self.release()

    def release(self) -> None:
        """Let go of the view here. What is on the page stays, as a saved copy."""
        super().close()
        self.layout.close()

    def _close_with_comm(self) -> None:
        """When its cell runs again, marimo closes only the comm. A dead view would stay cached."""
        comm = self.comm

        def close(*args: object, **kwargs: object) -> None:
            del comm.close
            self.close()

        comm.close = close

    def _ids_where(self, mask: Any) -> list[int]:
        """As in `.loc`, a Series is matched by its index, and NA is false."""
        labels = self._rows.index
        if isinstance(mask, pd.Series) and not mask.index.equals(labels):
            fits = mask.index.is_unique and labels.isin(mask.index).all()
            mask = mask.reindex(labels) if fits else None
        if mask is None or len(mask) != len(labels):
            raise traitlets.TraitError(
                f"a boolean selection needs a value for each of the view's {len(labels):,} rows; "
                "to select some others, give their `id` column"
            )
        return self._ids[pd.array(mask, dtype="boolean").to_numpy(bool, na_value=False)].tolist()

    def _rows_in(self, kind: str, numbers: list[float]) -> Iterable[int]:
        """The positions of the rows in a region, for a view that makes regions."""
        raise NotImplementedError

    def _region_of(self, ids: list[int]) -> dict[str, object]:
        """The region that shows a selection, for a view that cannot show ids themselves."""
        return {}

    def _select_region(self, region: dict[str, object] | None) -> None:
        with self.hold_sync():
            self.selection = []
            self._region = region or {}

    @traitlets.observe("selection")
    def _follow_selection(self, change: Any) -> None:
        # The browser sends both traits together, and its region stands.
        if change["new"] or "selection" not in self._property_lock:
            self._region = self._region_of(change["new"]) if change["new"] else {}

    @traitlets.observe("selection", "_region", "_opened")
    def _keep_choice(self, change: object) -> None:
        if self._kept:
            self._kept.write({"selection": self.selection, "region": self._region, **self._opened})

    @traitlets.validate("selection")
    def _known_ids(self, proposal: Any) -> list[int]:
        ids: list[int] = proposal["value"]
        if unknown := [id for id in ids if id not in self._ids]:
            raise traitlets.TraitError(f"no row has the id {unknown[0]}; see the `id` column")
        return ids

    def _overview(self, portion: Portion) -> bytes:
        """The bundle that the view opens with, cut down to its most telling rows."""
        raise NotImplementedError

    def _preview(self) -> Preview:
        raise NotImplementedError

    def _wanted(self) -> Iterable[Wanted | Gate]:
        """The other resources, most telling first."""
        raise NotImplementedError

    def _resource(self, key: str) -> bytes:
        kind, _, id = key.partition("/")
        if key == OVERVIEW:
            return self._overview(WHOLE)
        if kind == "text" and self._detail is not None:
            return self._detail.text(int(id)).encode()
        raise KeyError(f"this view has nothing under {key!r}")

    def _report_keys(self) -> tuple[Iterable[str], str | None]:
        """The resources of a report and, if those are not all, a sentence on what it lacks."""
        return _budget.keys_of(self._wanted()), None

    def _may_be_source(self, key: str) -> bool:
        """Whether a resource that is plain text could be somebody's file, not a compiler's output.

        Redaction withholds such a text whole, so a view that does not say is on the safe side.
        """
        return True

    @cached_property
    def _redactor(self) -> Redactor:
        """It has met the names in the overview, and in what a profile says beside its events."""
        redactor = Redactor()
        redactor.value(getattr(self._detail, "metadata", None))
        redactor.resource(self._overview(WHOLE))
        return redactor

    @property
    def _inline_redactor(self) -> Redactor | None:
        return self._redactor if options.redact else None

    def _export(self, key: str, redactor: Redactor | None, portion: Portion = WHOLE) -> bytes:
        """A resource as it may leave the kernel. Nothing else does, but for `_export_preview`."""
        data = self._overview(portion) if key == OVERVIEW else self._resource(key)
        if redactor is None:
            return data
        if not isinstance(data, Bundle) and self._may_be_source(key):
            return WITHHELD
        return redactor.resource(data)

    def _export_preview(self, redactor: Redactor | None) -> Preview:
        return redactor.preview(self._preview()) if redactor else self._preview()

    def _answer(self, widget: object, message: dict[str, Any], buffers: object) -> None:
        self.answer(message, self.send)

    def answer(self, message: dict[str, Any], send: Callable[..., None]) -> None:
        """Reply to the viewer through `send`, which takes a message and optionally buffers."""
        if message.get("type") == "ping":
            send({"type": "pong", "viewer": _embed.viewer_version(self._viewer)})
        elif message.get("type") == "opened":
            self._opened = message["opened"]
        elif message.get("type") == "get":
            key = str(message.get("key"))
            try:
                data = (
                    _embed.viewer(self._viewer)
                    if key == "viewer"
                    else _budget.compress(self._export(key, self._inline_redactor), _budget.QUICK)
                )
            except FormatError as error:
                send(self._refusal(key, str(error)))
            except Exception as error:
                # A fault of ours. The view must hear of it, or it would wait for ever.
                send(self._refusal(key, f"traceglass failed: {error!r}"))
                raise
            else:
                send({"type": "resource", "key": key}, [data])

    def _refusal(self, key: str, error: str) -> dict[str, str]:
        if options.redact:
            # Making the view's own redactor may be what failed.
            redactor = vars(self).get("_redactor") or Redactor()
            error = redactor.settled(lambda: redactor.text(error))
        return {"type": "resource", "key": key, "error": error}

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        if redactor := self._inline_redactor:
            return redactor.settled(lambda: self._output(redactor))
        return self._output(None)

    def _output(self, redactor: Redactor | None) -> tuple[dict[str, Any], dict[str, Any]]:
        preview = self._export_preview(redactor)
        formatter = getattr(get_ipython(), "display_formatter", None)
        if formatter and "text/html" not in formatter.active_types:  # A terminal.
            return {"text/plain": preview.text()}, {}
        if wants_widget():
            data, metadata = super()._repr_mimebundle_() or ({}, {})
            return {**data, "text/plain": preview.text()}, metadata
        self._kept = KeptChoice(self._view_id)
        link = _colab.offer(self._view_id, self) if in_colab() else ""
        # No widget-view type: a front end that prefers it shows an error once the kernel is gone.
        return {
            "text/plain": preview.text(),
            "text/html": self._html(preview.html(), redactor) + link,
        }, {}

    def _settings(self) -> dict[str, object]:
        return {"selection": self.selection, "region": self._region}

    def _html(self, preview: str, redactor: Redactor | None) -> str:
        settings = self._settings()
        frame = _embed.html(self._view_id, self._viewer, Pack(0), settings, preview)
        pack = Pack(options.embed_budget - len(frame.encode()) - 64)
        portion = pack.fit(lambda each: self._export(OVERVIEW, redactor, each), len(self._rows))
        pack.spend(self._row_weight * len(self._rows))
        left_out = pack.fill(self._wanted(), lambda key: self._export(key, redactor))
        settings |= {"partial": not portion.is_whole, "leftOut": left_out}
        return _embed.html(self._view_id, self._viewer, pack, settings, preview)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._export_preview(self._inline_redactor).headline}>"

    def __str__(self) -> str:
        return self._export_preview(self._inline_redactor).text()
