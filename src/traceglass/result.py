"""What every result can do."""

from __future__ import annotations

import errno
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from traceglass import saving
from traceglass.exporting.files import write_all
from traceglass.schema.paths import user_path

if TYPE_CHECKING:
    from traceglass.widgets._view import View


class Result(ABC):
    """Tables, and a view of them that shows when the result ends a cell."""

    _save_instead: ClassVar[str] = "the results that it was made from"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if isinstance(explorer := vars(cls).get("explorer"), cached_property):
            explorer.func = _cached_until_closed(explorer.func)

    @cached_property
    @abstractmethod
    def explorer(self) -> View:
        """The interactive view. It is the same one until it is closed."""

    def to_html(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        note: str | None = None,
        redact: bool = False,
        overwrite: bool = False,
    ) -> Path:
        """Write the explorer as one file that needs no kernel and no network. Returns its path.

        Args:
            title: The page's heading, by default the name of the input.
            note: Plain text to show under it.
            redact: Remove home folders, user and host names, and source text. It is also done
                whenever `tg.widgets.options.redact` is set.

        Raises:
            FileExistsError: The file exists, and `overwrite` is not set.
            FormatError: The input has changed or gone since it was loaded.
        """
        from traceglass.widgets import _report, options

        if os.fspath(path).endswith(("/", os.sep)):
            raise IsADirectoryError(errno.EISDIR, "This is a folder; name a file", os.fspath(path))

        def write(file: Any) -> None:
            with self._borrowed_explorer() as view:
                _report.write(view, file, title, note, redact or options.redact)

        return write_all({Path(path): write}, overwrite)[0]

    @contextmanager
    def _borrowed_explorer(self) -> Iterator[View]:
        """One that is made only for this is closed again: an open view is never freed."""
        was_open = "explorer" in vars(self)
        view = self.explorer
        try:
            yield view
        finally:
            if not was_open:
                view.close()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write a folder of Parquet files that `tg.load` reopens, and return its path.

        Raises:
            FileExistsError: Something is there. `overwrite` replaces only a saved result.
            TypeError: This kind of result is not saved. It says what to save instead.
        """
        return saving.save(self._to_save(), user_path(path), overwrite)

    def _to_save(self) -> saving.Saved:
        raise TypeError(f"{type(self).__name__} cannot be saved; save {self._save_instead}")

    def _all_tables(self) -> dict[str, pd.DataFrame]:
        """`problems` comes last, since building the others can add to it."""
        names = sorted(self._table_names(), key=lambda name: name == "problems")
        return {name: getattr(self, name) for name in names}

    def _restore(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Take saved tables in place of building them."""
        for name in tables.keys() & self._table_names():
            vars(self)[name] = tables[name].copy(deep=False)

    @classmethod
    def _table_names(cls) -> list[str]:
        """The public properties that are declared as dataframes."""
        names = []
        for name in dir(cls):
            attribute = getattr(cls, name)
            getter = getattr(attribute, "func", None) or getattr(attribute, "fget", None)
            returned = getattr(getter, "__annotations__", {}).get("return")
            if returned in ("pd.DataFrame", pd.DataFrame) and not name.startswith("_"):
                names.append(name)
        return names

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        return self.explorer._repr_mimebundle_(**kwargs)

    def __str__(self) -> str:
        """The findings and the main tables, as text. `repr` gives one line."""
        with self._borrowed_explorer() as view:
            return str(view)


def _cached_until_closed(build: Callable[[Result], View]) -> Callable[[Result], View]:
    @wraps(build)
    def explorer(result: Result) -> View:
        view, owner = build(result), weakref.ref(result)

        def forget() -> None:
            if (alive := owner()) is not None:
                vars(alive).pop("explorer", None)

        view._on_close = forget
        return view

    return explorer
