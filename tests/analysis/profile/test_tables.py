"""Times in these traces are written in microseconds."""

import pandas as pd
import pytest

import traceglass as tg
from support import chrome
from support.chrome import launch, span


@pytest.fixture(scope="module")
def step():
    return chrome.load(*chrome.training_step())


def rules(profile):
    return profile.findings["rule"].tolist()


def test_a_kernel_leads_to_its_launch_and_op(step):
    launches, names = step.launches, step.spans["name"]
    assert names[launches["op"]].tolist() == ["aten::mm", "aten::relu"]
    assert set(names[launches["launch"]]) == {"cudaLaunchKernel"}
    assert launches["delay_ns"].tolist() == [68_000, 8_000]


def test_a_kernel_whose_launch_is_lost_finds_its_op_by_external_id():
    ids = {"External id": 5}
    profile = chrome.load(
        span("aten::mm", 0, 5, **ids), span("k", 9, 3, cat="kernel", pid=0, **ids)
    )
    assert profile.launches.loc[0, ["op", "launch", "delay_ns"]].tolist() == [0, pd.NA, pd.NA]
    assert profile.device_times["device_ns"].tolist() == [3000]


def test_device_time_adds_up_through_the_callers(step):
    times = step.device_times.set_index("name")[["device_ns", "self_device_ns", "kernels"]]
    assert times.loc["aten::mm"].tolist() == [100_000, 100_000, 1]
    assert times.loc["aten::linear"].tolist() == [100_000, 0, 1]
    assert times.loc["ProfilerStep#3"].tolist() == [150_000, 0, 2]
    assert step.steps.loc[0, ["step", "device_ns", "kernels"]].tolist() == [3, 150_000, 2]


def test_an_ops_rate_is_over_its_device_time_and_unknown_is_na(step):
    ops = step.ops.set_index("name")
    assert ops.loc["aten::mm", "flops"] == 2 * 10 * 20 * 30
    assert ops.loc["aten::mm", "flops_per_s"] == pytest.approx(12_000 / 100e-6)
    assert ops.loc["aten::item", ["flops", "flops_per_s", "bytes", "device_ns"]].isna().all()


def test_ops_have_percentiles_split_by_shape_and_no_rate_without_time():
    profile = chrome.load(
        *(span("a", 1000 * n, n, **{"Input Dims": [[n % 2]]}) for n in range(1, 101)),
        span("copy", 0, 0, bytes=8),
    )
    columns = ["count", "min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns", "mean_ns"]
    assert profile.ops.loc[0, columns].tolist() == [
        100,
        1000,
        50_500,
        90_100,
        99_010,
        100_000,
        50_500,
    ]
    assert profile.ops.loc[1, ["bytes", "bytes_per_s"]].tolist() == [8, pd.NA]
    assert profile.ops_by_shape[["input_shapes", "count"]].head(2).to_numpy().tolist() == [
        ["[[0]]", 50],
        ["[[1]]", 50],
    ]


def test_breakdown_takes_unions_over_streams():
    profile = chrome.load(
        *launch("a", 0, 100, 100),
        *launch("b", 3, 150, 100, stream=8),
        *launch("ncclKernel", 6, 225, 100, stream=9),
        *launch("Memcpy", 9, 400, 100, cat="gpu_memcpy"),
    )
    assert profile.breakdown.iloc[0, 2:9].tolist() == [
        400_000,
        75_000,
        150_000,
        100_000,
        100_000,
        75_000,
        25,
    ]
    assert profile.idle_gaps.loc[0, ["duration_ns", "cause", "host"]].tolist() == [
        75_000,
        "queued",
        pd.NA,
    ]


def test_a_gap_names_what_the_host_spent_it_in(step):
    gap = step.idle_gaps.iloc[0]
    assert gap[["start_ns", "duration_ns", "cause", "host_name"]].tolist() == [
        200_000,
        400_000,
        "host",
        "aten::relu",
    ]


def test_sorting_spans_in_place_does_not_disturb_other_tables(step):
    profile = chrome.load(*chrome.training_step())
    profile.spans.sort_values("duration_ns", inplace=True)
    assert profile.device_times.equals(step.device_times)


def test_an_idle_device_and_a_sync_are_found_in_the_users_function(step):
    idle, sync = step.findings.itertuples()
    assert (idle.rule, idle.cost_ns, idle.severity) == ("device-idle", 850_000, "warning")
    assert "85% of the steps" in idle.message
    assert "aten::relu" in idle.message
    assert (sync.rule, sync.cost_ns, sync.file, sync.line) == (
        "sync-in-step",
        200_000,
        "model.py",
        12,
    )
    assert sync.message.startswith("aten::item")


def test_a_busy_device_and_a_sync_between_steps_are_no_findings():
    kernels = (event for n in range(50) for event in launch("k", 3 * n, 10 + 5 * n, 5))
    sync = span("cudaDeviceSynchronize", 300, 50, cat="cuda_runtime")
    assert rules(chrome.load(span("ProfilerStep#1", 0, 290), sync, *kernels)) == []


@pytest.mark.parametrize(("count", "found"), [(30, True), (8, False)])
def test_a_run_of_tiny_kernels_that_wait_for_their_launches_is_launch_bound(count, found):
    kernels = (event for n in range(count) for event in launch("k", 10 * n, 10 * n + 3, 6))
    assert rules(chrome.load(*kernels)) == ["launch-bound"] * found


@pytest.mark.parametrize(("start", "found"), [(110, True), (15, False)])
def test_communication_is_a_finding_only_where_compute_does_not_cover_it(start, found):
    profile = chrome.load(
        *launch("gemm", 0, 10, 100), *launch("ncclKernel", 3, start, 100, stream=8)
    )
    assert rules(profile) == ["exposed-communication"] * found


@pytest.mark.parametrize("collective", [{"cat": "kernel"}, {"cat": "user_annotation"}, None])
@pytest.mark.parametrize("slow", [90_000, 62_000])
def test_the_rank_that_others_wait_for_is_the_straggler(tmp_path, collective, slow):
    for rank, work in enumerate([60_000, 60_000, slow]):
        events = [span("ProfilerStep#1", 0, 100_000 if collective else work)]
        if collective:
            name = "ncclKernel" if collective["cat"] == "kernel" else "gloo:all_reduce"
            events.append(span(name, work, 100_000 - work, tid=2, **collective))
        (tmp_path / f"rank{rank}.json").write_bytes(chrome.text(events))
    found = tg.load(tmp_path).findings.query("rule == 'straggler'")
    assert found[["rank", "cost_ns"]].to_numpy().tolist() == [[2, 30_000_000]] * (slow == 90_000)


@pytest.mark.parametrize(
    ("other", "is_late"), [([60, 140, 120, 70, 130], False), ([135, 140, 128, 70, 130], True)]
)
def test_without_collectives_a_straggler_is_slower_in_most_steps(tmp_path, other, is_late):
    for rank, durations in enumerate([[900, 65, 100, 125, 75], other]):
        events = [span(f"ProfilerStep#{n}", n * 1000, each) for n, each in enumerate(durations)]
        (tmp_path / f"rank{rank}.json").write_bytes(chrome.text(events))
    assert tg.load(tmp_path).findings.query("rule == 'straggler'")["rank"].tolist() == [1] * is_late


def test_a_cpu_rank_that_is_late_by_a_thread_switch_is_no_straggler(tmp_path):
    for rank, work in enumerate([600, 900]):
        reduce = span("gloo:all_reduce", work, 1000 - work, tid=2, cat="user_annotation")
        events = [span("ProfilerStep#1", 0, 1000), reduce]
        (tmp_path / f"rank{rank}.json").write_bytes(chrome.text(events))
    profile = tg.load(tmp_path)
    assert profile.collectives["wait_ns"].tolist() == [300_000, 0]
    assert profile.findings.query("rule == 'straggler'").empty


def test_the_views_ops_and_a_diffs_leave_out_what_ran_inside_a_compile():
    nested = [chrome.span(f"pass {n}", n, 100 - 2 * n) for n in range(1, 9)]
    compile = [chrome.span("dynamo", 0, 100), *nested, chrome.span("aten::mm", 40, 7)]
    profile = chrome.load(*compile, chrome.span("aten::mm", 200, 3))
    assert profile.ops.set_index("name").loc["aten::mm", "count"] == 2
    assert str(profile).split("Ops\n")[1].split()[4:] == [
        "aten::mm",
        "1",
        "3.00",
        "µs",
        "3.00",
        "µs",
    ]
    assert not tg.diff(profile, chrome.load(chrome.span("aten::mm", 0, 3))).changed
