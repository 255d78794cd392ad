"""Times in these traces are written in microseconds."""

import random

import pytest

import traceglass as tg
from support import chrome, gpu
from support.chrome import span
from support.gpu import Rank


def late_by(extra, late=2):
    return lambda rank, number: rank.kernel("gemm", 3000 + extra * (number == late))


def straggler(profile):
    return profile.findings.query("rule == 'straggler'")


def jittery(seed):
    choose = random.Random(seed)
    return gpu.data_parallel(4, 8, lambda rank, _: rank.kernel("gemm", choose.randrange(900, 4000)))


def test_transfer_is_told_from_waiting_and_has_the_bandwidth():
    table = gpu.load(gpu.data_parallel(work=late_by(2000)), [5, 10**9, -77]).collectives
    assert table.groupby("rank")["wait_ns"].sum().tolist() == [8_000_000, 8_000_000, 0]
    assert table.groupby("rank")["offset_ns"].first().tolist() == [0, 5000 - 10**12, 82_000]
    columns = ["name", "bytes", "transfer_ns", "late_rank", "gb_per_s"]
    assert table[columns].drop_duplicates().to_numpy().tolist() == [
        ["all_reduce", 4_000_000, 500_000, 2, 8]
    ]
    assert table["bus_gb_per_s"].tolist() == pytest.approx([8 * 2 * 2 / 3] * 12)


@pytest.mark.parametrize("seed", range(6))
def test_shifting_a_ranks_clock_changes_no_wait_and_lost_records_change_no_other(seed):
    choose, ranks = random.Random(seed), jittery(seed)
    key = ["rank", "step"]
    whole = gpu.load(ranks).collectives.set_index(key)
    clocks = [choose.randrange(-(10**9), 10**9) for _ in ranks]
    assert gpu.load(ranks, clocks).collectives["wait_ns"].tolist() == whole["wait_ns"].tolist()

    # Two ranks lose a collective each, so that counting would pair the wrong ones.
    for rank in ranks[1:3]:
        own = [each for each in rank.events if each["name"].startswith("nccl")]
        rank.events.remove(choose.choice(own[:-2]))
    partial = gpu.load(ranks, clocks).collectives.set_index(key)
    assert (partial.reset_index().groupby("collective")["step"].nunique() == 1).all()
    complete = partial[partial["ranks"] == 4]
    assert len(complete) >= 24
    assert complete["wait_ns"].equals(whole["wait_ns"][complete.index])


def test_ranks_that_began_to_record_at_different_steps_are_paired_by_time():
    ranks = jittery(1)[:2]
    for rank, dropped in zip(ranks, (-1, 0), strict=True):
        own = [each for each in rank.events if each["name"].startswith("nccl")]
        rank.events = [each for each in rank.events if each is not own[dropped]]
        rank.events = [each for each in rank.events if each["cat"] != "user_annotation"]
    table = gpu.load(ranks, [0, 123_456]).collectives
    assert table["ranks"].tolist() == [1, *[2] * 12, 1]
    assert set(table["offset_ns"]) == {0, -123_456_000}


def test_each_process_group_is_matched_apart_and_clocks_are_carried_across():
    ranks = [Rank() for _ in range(4)]
    for _ in range(3):
        with gpu.step(ranks):
            for number, rank in enumerate(ranks):
                late_by(2000, 3)(rank, number)
            for group in ([0, 1], [2, 3], [0, 2], [1, 3]):
                gpu.all_reduce([ranks[n] for n in group], 100, group=str(group))
            for rank in ranks:
                rank.sync()
    profile = gpu.load(ranks, [0, 10, 200, 3000])
    table = profile.collectives
    assert set(table["ranks"]) == {2}
    assert table.groupby("rank")["offset_ns"].first().tolist() == [0, -10_000, -200_000, -3_000_000]
    assert straggler(profile)["rank"].tolist() == [3]


def test_a_root_that_leaves_a_broadcast_early_is_not_late():
    ranks = gpu.data_parallel(2)
    for rank, (delay, time) in zip(ranks, [(0, 50), (30, 300)], strict=True):
        rank.now += delay
        rank.kernel("ncclKernel_Broadcast_RING", time, op="c10d::broadcast_")
    table = gpu.load(ranks, [999]).collectives.query("name == 'broadcast'")
    assert table[["wait_ns", "late_rank"]].to_numpy().tolist() == [[30_000, 1], [0, 1]]


def test_one_rank_alone_has_no_wait_and_no_bandwidth():
    table = gpu.data_parallel()[0].load().collectives
    assert table["bytes"].tolist() == [4_000_000] * 4
    assert table[["wait_ns", "transfer_ns", "late_rank", "gb_per_s"]].isna().all(axis=None)


def test_an_older_kernel_takes_its_name_and_size_from_its_op():
    rank = Rank()
    with rank.inside("nccl:all_to_all", "user_annotation", **gpu.shaped([384], dtype="long")):
        rank.run(rank.call(), "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t", 10)
    assert rank.load().collectives.loc[0, ["name", "bytes"]].tolist() == ["all_to_all", 3072]


def test_the_finding_names_the_late_rank_its_kernel_and_a_gain_that_comes_true():
    before, after = (gpu.load(gpu.data_parallel(work=late_by(n))) for n in (2000, 0))
    (found,) = before.findings.query("severity == 'warning'").itertuples()
    assert found.message == (
        "Rank 2 holds the others up: it is the last to reach 4 of 4 collectives, and they wait "
        "8.00 ms longer than it does. It spends 20.0 ms in `gemm`, against 12.0 ms on rank 1."
    )
    steps = [each.steps["duration_ns"].median() for each in (before, after)]
    assert found.gain_ns == steps[0] - steps[1] == 2_000_000
    assert straggler(after).empty


def test_a_rank_that_was_late_from_the_start_is_not_blamed_for_its_last_kernel():
    def work(rank, number):
        with rank.inside("train.py(9): log", "python_function"):
            rank.cpu("aten::save", 2000 if number == 0 else 10)
        rank.kernel("gemm", 3000)

    (found,) = straggler(gpu.load(gpu.data_parallel(work=work))).itertuples()
    assert "in `aten::save`" in found.message
    assert (found.rank, found.file, found.line) == (0, "train.py", 9)


@pytest.mark.parametrize(("extra", "is_found"), [(385, False), (395, True)])
def test_a_rank_is_late_by_over_a_tenth_of_the_steps(extra, is_found):
    assert len(straggler(gpu.load(gpu.data_parallel(work=late_by(extra))))) == is_found


@pytest.mark.parametrize("seed", range(12))
def test_ranks_that_are_late_in_turn_make_no_straggler(seed):
    assert straggler(gpu.load(jittery(seed))).empty


@pytest.mark.parametrize("extras", [[8000] * 8, [0, 0, 0, 60_000, 0, 0, 0, 0]])
def test_a_rank_that_is_always_late_or_once_very_late_stands_out_from_jitter(extras):
    choose, extras = random.Random(0), iter(extras)

    def work(rank, number):
        rank.kernel("gemm", choose.randrange(900, 4000) + (next(extras) if number == 1 else 0))

    assert straggler(gpu.load(gpu.data_parallel(4, 8, work)))["rank"].tolist() == [1]


def test_profilers_that_started_at_different_moments_make_no_straggler():
    delays = iter([0, 0, 50_000])
    ranks = gpu.data_parallel(work=lambda rank, _: rank.kernel("gemm", 3000 + next(delays, 0)))
    assert straggler(gpu.load(ranks)).empty


def test_the_timeline_has_all_ranks_on_one_clock():
    profile = gpu.load(gpu.data_parallel(work=late_by(2000)), [0, 7 * 10**6, -350_000])
    view = profile.explorer
    assert " over 22.0 ms, 3 ranks" in str(view)
    view.time_range = (5_100_000, 5_200_000)
    selected = view.selected.query("role == 'communication'")
    assert (
        selected["start_ns"].tolist() == profile.collectives.query("step == 0")["start_ns"].tolist()
    )


def test_collectives_on_a_cpu_have_waits_too():
    files = [
        chrome.text([span("gloo:all_reduce", at, 100 - at)], distributedInfo={"rank": rank})
        for rank, at in enumerate([10, 70])
    ]
    assert tg.load(files).collectives["wait_ns"].tolist() == [60_000, 0]


def test_the_picture_of_1024_ranks_has_few_rows_and_the_late_rank_on_top():
    one = gpu.load(gpu.data_parallel(2, 1)).collectives
    table = one.loc[[0] * 1024 * 200].reset_index(drop=True)
    table = table.assign(rank=table.index // 200, step=table.index % 200, wait_ns=2_000_000)
    table.loc[(table["rank"] == 777) & (table["step"] == 123), "wait_ns"] = 0
    cells = tg.widgets.charts.late_ranks(table).data
    assert cells["rank"].nunique() <= 22
    assert cells["step"].nunique() <= 60
    assert cells["rank"][0] == "rank 777"
    assert cells.query("ms > 0").to_numpy().tolist() == [["rank 777", "120 to 123", 2]]
