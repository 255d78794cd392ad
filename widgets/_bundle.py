"""Dataframes -> the bytes that `js/src/data/bundle.ts` reads. No other module touches Arrow.

A bundle is a 4-byte little-endian length, that much JSON (`meta`, and each table's name and size),
then each table as an Arrow IPC stream. Every part is padded to 8 bytes. The viewer gets a table as
row objects or, if its name starts with `#`, as one typed array for each column.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

Columns = pd.DataFrame | Mapping[str, pd.Series | list[Any] | pa.ChunkedArray]
"""A mapping spares making a frame only to send it."""
_MOST_CODED = 2000


class Bundle(bytes):
    """Tells a resource that is a bundle from one that is text."""


class Groups:
    """A frame's rows by an integer column. It is converted once, however many groups are sent."""

    def __init__(self, frame: pd.DataFrame, by: str) -> None:
        self._table = pa.Table.from_pandas(frame, preserve_index=False)
        self._positions = frame.groupby(frame[by].fillna(-1)).indices

    def of(self, value: int | None) -> Columns:
        if (positions := self._positions.get(-1 if value is None else value)) is None:
            return {}
        return dict(zip(self._table.column_names, self._table.take(positions).columns, strict=True))


def bundle(tables: Mapping[str, Columns], meta: Mapping[str, object] | None = None) -> Bundle:
    streams = {name: _stream(_table(rows)) if len(rows) else b"" for name, rows in tables.items()}
    return _join(streams, meta or {})


def rewritten(
    data: Bundle, meta: Callable[[dict[str, Any]], dict[str, Any]], cell: Callable[[str, Any], Any]
) -> Bundle:
    """With its meta passed through `meta`, and each cell of text through `cell(column, value)`."""
    offset = 4 + int.from_bytes(data[:4], "little")
    header = json.loads(data[4:offset])
    streams = dict.fromkeys(header["tables"], b"")
    for name, size in header["tables"].items():
        if size:
            table = pa.ipc.open_stream(data[offset : offset + size]).read_all()
            columns = {c: _map(table[c].combine_chunks(), c, cell) for c in table.column_names}
            streams[name] = _stream(pa.table(columns))
        offset += size
    return _join(streams, meta(header["meta"]))


def _map(array: pa.Array, name: str, cell: Callable[[str, Any], Any]) -> pa.Array:
    if pa.types.is_nested(array.type):
        return pa.array([cell(name, each) for each in array.to_pylist()], array.type)
    is_coded = pa.types.is_dictionary(array.type)
    if is_coded and array.type.ordered:  # A closed vocabulary, which is ours.
        return array
    if (array.type.value_type if is_coded else array.type) not in (pa.string(), pa.large_string()):
        return array
    coded = array.dictionary_encode()
    texts = pa.array([cell(name, each) for each in coded.dictionary.to_pylist()], pa.string())
    return texts.take(coded.indices).dictionary_encode()


def _join(streams: Mapping[str, bytes], meta: Mapping[str, object]) -> Bundle:
    sizes = {name: len(stream) for name, stream in streams.items()}
    header = json.dumps({"meta": meta, "tables": sizes}).encode()
    header += b" " * (-(len(header) + 4) % 8)
    return Bundle(b"".join([len(header).to_bytes(4, "little"), header, *streams.values()]))


def _table(frame: Columns) -> pa.Table:
    return pa.table({name: _column(column) for name, column in frame.items()})


def _stream(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _column(column: pd.Series | list[Any] | pa.ChunkedArray) -> pa.Array:
    try:
        is_arrow = isinstance(column, pa.ChunkedArray)
        array: pa.Array = column if is_arrow else pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        if not isinstance(column, list):
            raise
        array = pa.array([None if each is None else str(each) for each in column])  # Mixed types.
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if array.null_count == len(array):
        return pa.nulls(len(array))
    if pa.types.is_integer(array.type) and array.type.bit_width == 64:
        return array.cast(pa.float64(), safe=False)  # JavaScript's own number type.
    if array.type in (pa.string(), pa.large_string()):
        plain = array if array.type == pa.string() else array.cast(pa.string())
        coded = plain.dictionary_encode()
        # The viewer decodes a plain column in one go, and a dictionary a string at a time.
        return plain if len(coded.dictionary) > max(_MOST_CODED, len(plain) // 2) else coded
    return array
