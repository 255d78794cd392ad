import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import traceglass as tg
from support import chrome, executorch, torsh
from support.tables import rows
from support.torsh import HISTOGRAMS, SAMPLE, event


@pytest.fixture(scope="module")
def profile():
    return tg.load(torsh.as_json(SAMPLE))


def board(folder):
    return EventAccumulator(str(folder)).Reload()


def test_torsh_logs_have_its_metrics_units_and_digits(profile, tmp_path):
    scalars, histograms = profile.to_torsh(tmp_path / "run")
    lines = scalars.read_text().replace("scalar,tag=", "").splitlines()
    assert lines[1:6] + lines[11:] == [
        "compute/matmul/duration_ms,step=0,value=2",
        "compute/matmul/gflops,step=0,value=4",
        "compute/matmul/gflops_per_sec,step=0,value=2000",
        "compute/matmul/data_gb,step=0,value=1",
        "compute/matmul/bandwidth_gbps,step=0,value=500",
        "compute/view/duration_ms,step=2,value=0",
        "compute/view/gflops,step=2,value=0.000001",
        "compute/view/data_gb,step=2,value=0.00000005960464477539063",
        "io/load/duration_ms,step=3,value=0.5",
        "io/load/operations,step=3,value=18446744073709551615",
    ]
    assert histograms.read_bytes() == HISTOGRAMS


def test_histograms_without_spans_are_written_as_they_were_read(tmp_path):
    profile = tg.load(HISTOGRAMS)
    assert profile.to_torsh(tmp_path / "run")[1].read_bytes() == HISTOGRAMS
    profile.to_tensorboard(tmp_path)
    assert board(tmp_path).Histograms("compute/matmul/duration_ms_hist")[0].histogram_value.num == 2


def test_a_name_cannot_forge_a_record(tmp_path):
    forged = "x/duration_ms,step=7,value=9\nscalar,tag=c/y"
    events = [event(name, 0, duration) for name in (forged, "two\nlines") for duration in (1, 2)]
    after = tg.load(tg.load(torsh.as_json(events)).to_torsh(tmp_path / "run")[0], strict=True)
    assert after.spans["name"].tolist() == [forged.replace("\n", "\\n")] * 2 + ["two\nlines"] * 2


def test_unfinished_spans_are_left_out(tmp_path):
    events = [executorch.Event("open", 1, 0), executorch.Event("done", 2, 9)]
    profile = tg.load(executorch.block("b", events))
    profile.to_tensorboard(tmp_path)
    assert board(tmp_path).Tags()["scalars"] == ["user/done/duration_ms"]
    assert rows(tg.load(profile.to_torsh(tmp_path / "run")[0]).spans, "name duration_ns") == [
        ("done", 7)
    ]


def test_tensorboard_reads_scalars_and_histograms_back(profile, tmp_path):
    profile.to_tensorboard(tmp_path)
    read = board(tmp_path)

    def series(tag):
        return {each.step: each.value for each in read.Scalars(tag)}

    assert series("compute/matmul/duration_ms") == {0: 2, 1: 1}
    assert series("compute/matmul/gflops_per_s") == {0: 2000, 1: 4000}
    assert series("compute/matmul/gb") == pytest.approx({0: 1.073741824, 1: 0.536870912})
    assert "compute/view/gflops_per_s" not in read.Tags()["scalars"]
    bins = read.Histograms("compute/matmul/duration_ms_hist")[0].histogram_value
    assert (bins.min, bins.max, bins.num, bins.sum, bins.sum_squares) == (1, 2, 2, 3, 5)
    assert bins.bucket == [1, *[0] * 8, 1]
    assert bins.bucket_limit == pytest.approx([1.1 + n / 10 for n in range(10)])
    assert read.Histograms("io/load/duration_ms_hist")[0].histogram_value.bucket == [1]


def test_each_rank_is_a_run_of_tensorboard(tmp_path):
    for rank in range(2):
        (tmp_path / f"rank{rank}.json").write_bytes(
            chrome.text([chrome.span("a", 0, 1000 + 500 * rank)])
        )
    folders = [path.parent for path in tg.load(tmp_path).to_tensorboard(tmp_path / "logs")]
    found = {each.name: board(each).Scalars("cpu_op/a/duration_ms")[0].value for each in folders}
    assert found == {"rank0-run0": 1, "rank1-run0": 1.5}


def test_a_missing_extra_is_named(profile, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(ImportError, match="pip install tensorboard"):
        profile.to_tensorboard(tmp_path)
