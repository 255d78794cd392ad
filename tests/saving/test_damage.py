"""A saved folder is somebody else's."""

import os

import pyarrow as pa
import pytest

import traceglass as tg
from support.saved import MANIFEST, edit_json, forge, forge_table


def refused(folder, cause):
    with pytest.raises(tg.FormatError, match=cause):
        tg.load(folder)


def replacing(column, values):
    def change(table, described):
        at = table.column_names.index(column)
        return table.set_column(at, column, pa.array(values(len(table))))

    return change


def test_any_file_that_is_changed_cut_or_gone_is_named(copy_of):
    folder = copy_of("import")
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        data = path.read_bytes()
        for damaged in (data[:-9], b"~" + data[1:]):
            path.write_bytes(damaged)
            refused(folder, path.name)
        path.unlink()
        refused(folder, "import" if path.name == MANIFEST else f"{path.name}: No such file")
        path.write_bytes(data)


def test_a_newer_version_is_refused_whatever_else_it_holds(copy_of):
    folder = copy_of("graph")
    newer = {"version": 2, "written_by": "traceglass 9.0", "files": "elsewhere"}
    edit_json(folder, MANIFEST, lambda manifest: manifest.update(newer))
    refused(folder, r"version 2 of the format, by traceglass 9\.0.*up to version 1.*upgrade")


@pytest.mark.parametrize(
    "name", ["../a.json", "/etc/a.json", "a/../../b.json", "C:a.json", "a.json\n"]
)
def test_the_manifest_names_nothing_outside(name, copy_of):
    folder = copy_of("graph")
    edit_json(folder, MANIFEST, lambda m: m["files"].update({name: m["files"]["result.json"]}))
    refused(folder, r"traceglass\.json: Expected `str` matching")


def test_links_out_and_pipes_are_not_read(copy_of, tmp_path):
    folder = copy_of("import")
    (folder / "hir").rename(tmp_path / "outside")
    (folder / "hir").symlink_to(tmp_path / "outside")
    refused(folder, r"nodes\.parquet: it is a link that leads out")
    (folder / "edges.parquet").unlink()
    os.mkfifo(folder / "edges.parquet")
    refused(folder, r"edges\.parquet: it is no plain file")


def test_a_manifest_is_nothing_without_its_folder(kept):
    refused((kept("graph")[0] / MANIFEST).read_bytes(), "load that folder")


@pytest.mark.parametrize(
    ("name", "file", "change", "cause"),
    [
        ("graph", "edges", replacing("source", lambda n: [99] * n), "`source` points at a row"),
        ("graph", "edges", replacing("source", lambda n: ["a"] * n), "no column of type int64"),
        ("graph", "edges", replacing("source", lambda n: [None] + [0] * (n - 1)), "it has nulls"),
        ("graph", "nodes", replacing("id", lambda n: [0] * n), "do not count up"),
        ("graph", "nodes", replacing("kind", lambda n: ["x"] * n), "not among its categories"),
        ("graph", "nodes", lambda table, _: table.drop_columns("op"), "does not describe"),
        ("graph", "nodes", lambda t, d: d.pop("kind") and t.drop_columns("kind"), "lacks `kind`"),
        ("gpu", "spans", replacing("parent", lambda n: [0] * n), "not lie below its parent"),
        ("gpu", "launches", replacing("kernel", lambda n: [-1] * n), "`kernel` points at a row"),
        ("gpu", "args", lambda table, _: table.slice(1), "one row for each span"),
    ],
)
def test_wrong_tables_with_right_checksums(name, file, change, cause, copy_of):
    forge_table(folder := copy_of(name), f"{file}.parquet", change)
    refused(folder, rf"{file}\.parquet: .*{cause}")


@pytest.mark.parametrize("data", [b"[]", b'{"name": 1}', b"[" * 9999, b"\xff"])
def test_wrong_json_with_a_right_checksum(data, copy_of):
    forge(folder := copy_of("graph"), "result.json", data)
    refused(folder, r"result\.json: ")


def test_damage_that_shows_only_on_use(copy_of):
    forge_table(folder := copy_of("gpu"), "args.parquet", replacing("text", lambda n: ["{"] * n))
    with pytest.raises(tg.FormatError, match=r"args\.parquet: "):
        tg.load(folder).args(0)


def test_a_small_table_that_spells_out_a_vast_one(copy_of, monkeypatch):
    monkeypatch.setenv("TRACEGLASS_MAX_UNPACKED_BYTES", "10000000")

    def bomb(table, described):
        del described["count"]
        codes = pa.array([0] * 100_000, pa.int32())
        return pa.table({"op": pa.DictionaryArray.from_arrays(codes, ["x" * 500_000])})

    forge_table(folder := copy_of("graph"), "op_counts.parquet", bomb)
    refused(folder, r"op_counts\.parquet: .*over the limit of 10,000,000 bytes")
