"""`source_root=`: the user's files beside a log that only quotes them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import traceglass as tg
from support import logs
from support.reports import report

FIXTURES = Path(__file__).parents[2] / "fixtures"
PROGRAMS = FIXTURES / "programs"
MODEL = "def f(x):\n    return x.sin()\n"


def quoting(path, line=2, code="return x.sin()", stage="dynamo_output_graph", **context):
    graph = f"def forward(self, x):\n    # File: {path}:{line} in f, code: {code}\n    return x"
    return logs.compile("0/0", logs.record(stage, payload=graph, id="0/0", **context), **context)


def write(path, text=MODEL):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def files(trace):
    return {
        row.path: trace.text(row.id) for row in trace.artifacts.dropna(subset="path").itertuples()
    }


@pytest.mark.parametrize(
    "log", [each.name for each in sorted(FIXTURES.glob("*.log.zst"))] + ["ranks"]
)
def test_a_real_log_gets_its_program_once_and_says_the_same(log):
    trace, plain = tg.load(FIXTURES / log, source_root=PROGRAMS), tg.load(FIXTURES / log)
    program = f"{log.partition('.')[0]}.py"
    assert files(trace) == {f"/home/user/project/{program}": (PROGRAMS / program).read_text()}
    assert len(trace.events) == len(plain.events) + 1
    for table in ("compiles", "findings", "ranks", "problems"):
        assert getattr(trace, table).equals(getattr(plain, table)), table


def test_the_file_reaches_stacks_reports_and_saved_results_but_not_past_redaction(tmp_path):
    unquoted = "a line that no log quotes"
    text = (PROGRAMS / "breaks.py").read_text() + f"# {unquoted}\n"
    file = write(tmp_path / "code" / "breaks.py", text)
    trace = tg.load(FIXTURES / "breaks.log.zst", source_root=file.parent)
    file.unlink()
    trace.save(tmp_path / "saved")
    for each in (trace, tg.load(tmp_path / "saved")):
        frames = each.stacks[each.stacks["file"].str.endswith("project/breaks.py")]
        assert {each.text(id) for id in frames["source"]} == {text}
        assert report(each, tmp_path).holding([unquoted])
        assert not report(each, tmp_path, redact=True).holding([unquoted])


def test_without_a_root_no_named_file_is_read(tmp_path):
    log = quoting(write(tmp_path / "model.py"))
    assert files(tg.load(log)) == {}
    assert list(files(tg.load(log, source_root=tmp_path)).values()) == [MODEL]


@pytest.mark.parametrize("path", ["/job/7/net/model.py", r"C:\job\net\model.py", "net/model.py"])
def test_the_longest_end_of_a_path_finds_the_file(tmp_path, path):
    write(tmp_path / "net" / "model.py")
    write(tmp_path / "model.py", MODEL + "# another\n")
    assert files(tg.load(quoting(path), source_root=tmp_path)) == {path: MODEL}


def test_a_packages_file_is_known_only_by_its_whole_name(tmp_path):
    log = quoting("/env/lib/site-packages/timm/model.py")
    write(tmp_path / "model.py")
    assert files(tg.load(log, source_root=tmp_path)) == {}
    write(tmp_path / "timm" / "model.py")
    assert list(files(tg.load(log, source_root=tmp_path)).values()) == [MODEL]


@pytest.mark.parametrize(
    "path",
    ["{}/outside.py", "../outside.py", "a/../../outside.py", "link.py", "notes.txt", "a\0.py"],
)
def test_nothing_outside_the_root_or_but_python_is_read(tmp_path, path):
    write(root := tmp_path / "root" / "a" / "other.py")
    write((root := root.parents[1]) / "notes.txt")
    (root / "link.py").symlink_to(write(tmp_path / "outside.py"))
    trace = tg.load(quoting(path.format(tmp_path)), source_root=root)
    assert files(trace) == {}
    assert list(trace.problems["kind"]) == ["source-root"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import torch\n" + MODEL, "where this line was `return x.sin()`"),
        ("", "not the code that ran"),
        (MODEL.encode() + b"\xff", "decode"),
        (MODEL + "#" * 2**20, "over 1 MiB"),
    ],
    ids=["moved", "empty", "binary", "large"],
)
def test_a_file_that_cannot_be_vouched_for_is_a_problem(tmp_path, text, cause):
    file = write(tmp_path / "model.py", text)
    trace = tg.load(quoting("/job/model.py"), source_root=tmp_path)
    (problem,) = trace.problems.itertuples()
    assert (files(trace), problem.file, problem.kind) == ({}, str(file), "source-root")
    assert cause in problem.message
    with pytest.raises(tg.FormatError, match="not shown"):
        tg.load(quoting("/job/model.py"), source_root=tmp_path, strict=True)


def test_lines_that_a_cache_replays_do_not_count_against_a_file(tmp_path):
    write(tmp_path / "model.py")
    stale = quoting("model.py", line=1, stage="inductor_post_grad_graph")
    assert files(tg.load(quoting("model.py") + stale, source_root=tmp_path)) == {"model.py": MODEL}


def test_a_root_that_is_no_folder_is_an_error(tmp_path):
    with pytest.raises(NotADirectoryError, match="absent"):
        tg.load(quoting("model.py"), source_root=tmp_path / "absent")


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\r")), st.sampled_from(["\n", "\r\n"])
)
def test_any_text_comes_back_as_python_reads_it(tmp_path, rest, newline):
    write(tmp_path / "model.py", (MODEL + rest).replace("\n", newline))
    trace = tg.load(quoting("model.py"), source_root=tmp_path, strict=True)
    assert files(trace) == {"model.py": MODEL + rest}
