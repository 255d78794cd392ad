"""Ranks that wait: for the network, or for each other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from traceglass.analysis.profile.arrays import file_keys
from traceglass.analysis.profile.digest import typical
from traceglass.analysis.profile_rules.evidence import (
    Tables,
    called,
    judged,
    longest,
    no_device,
    pointing_at,
    ranks_of,
    worst,
)
from traceglass.analysis.rules import rule
from traceglass.schema import Finding
from traceglass.schema.units import counted, duration, percent

EXPOSED_SHARE = 0.1
STRAGGLER_SHARE = 0.1
NAMED_EXCESS_SHARE = 0.4
JITTER_MULTIPLE = 5
HOST_JITTER_NS = 500_000
"""Without a device, a collective also waits for the system to wake its threads."""
_COMPARE = "Compare its timeline with another rank's."
_ADVICE = {
    "compute": "Its device has more to do, or is slower. Even out the inputs, such as the lengths "
    "of sequences; if they are even, look for throttling with nvidia-smi or rocm-smi.",
    "memory": "It copies more than the others, or over a slower link. Even out the inputs.",
    "host": "It loses the time on its CPU. Move work that only it does (logging, checkpoints) "
    "out of the step, and check that it has as many CPU cores and as fast a disk as the others.",
}


class _Lag(NamedTuple):
    rank: int
    run: int
    behind_ns: float
    reason: str
    peer: int | None = None
    """A rank that waits as long as most do."""
    gain_ns: int | None = None


def _one_rank(tables: Tables) -> str | None:
    can_compare = (
        tables.collectives["late_rank"].notna().any() or tables.steps["rank"].nunique() > 1
    )
    return None if can_compare else "it takes two ranks with steps or collectives"


@rule("exposed-communication", "exposed communication", lacks=no_device)
def exposed_communication(tables: Tables) -> Iterator[Finding]:
    devices, collectives = judged(tables), tables.collectives
    if _by_collectives(tables):
        # Waiting for that rank is the straggler's finding, and no fault of the network.
        waits = collectives["wait_ns"].groupby(file_keys(collectives)).sum()
        waited = waits.reindex(file_keys(devices), fill_value=0).to_numpy(np.int64)
        devices = devices.assign(
            exposed_communication_ns=(devices["exposed_communication_ns"] - waited).clip(lower=0)
        )
    if (exposed := worst(devices, "exposed_communication_ns", EXPOSED_SHARE)) is None:
        return
    own = exposed.rows_of(collectives)
    message = (
        f"Communication with no compute beside it takes {percent(exposed.share)} of the time"
        f"{exposed.where}. Overlap with compute is {exposed.row['overlap_pct']:.0f}%."
    )
    path = tables.digest.paced_path
    path = path.loc[path["run"] == exposed.row["run"], ["step", "bound", "duration_ns"]]
    by_step = path.groupby(["step", "bound"], observed=False)["duration_ns"].sum().unstack()
    gain = None
    if len(by_step):
        # Perfect overlap hides no more of it than there is compute to hide it behind.
        gain = typical(np.minimum(by_step["communication"], by_step["compute"]))
    is_hidden = len(by_step) > 0 and not path["bound"].eq("communication").any()
    if gain:
        message += f" Perfect overlap would save {duration(gain)} a step."
    elif is_hidden:
        message += " None of it is on the critical path, since the host is slower still."
    yield Finding(
        "exposed-communication",
        "info" if is_hidden else "warning",
        message,
        "Start collectives earlier: tune DDP's bucket_cap_mb or FSDP's prefetching, use "
        "async_op=True, or accumulate gradients under no_sync(). A collective also lasts while "
        "it waits for the slowest rank, which only that rank's profile can show.",
        count=len(own),
        cost_ns=exposed.row["exposed_communication_ns"],
        gain_ns=gain,
        ranks=ranks_of(exposed.row),
        **pointing_at(tables, longest(own)["id"]),
    )


@rule("straggler", "a slow rank", lacks=_one_rank)
def straggler(tables: Tables) -> Iterator[Finding]:
    has_collectives = tables.collectives["late_rank"].notna().any()
    if (lag := _by_collectives(tables) if has_collectives else _by_steps(tables.steps)) is None:
        return
    steps = tables.steps[(tables.steps["rank"] == lag.rank) & (tables.steps["id"] >= 0)]
    doing, advice, span = "", _COMPARE, longest(steps)["id"] if len(steps) else None
    if lag.peer is not None and (excess := _excess(tables, lag)):
        doing, advice, span = excess
    yield Finding(
        "straggler",
        "warning",
        f"Rank {lag.rank} holds the others up: {lag.reason}.{doing}",
        advice,
        cost_ns=round(lag.behind_ns),
        gain_ns=lag.gain_ns,
        ranks=[lag.rank],
        **({} if span is None else pointing_at(tables, span)),
    )


def _by_collectives(tables: Tables) -> _Lag | None:
    """Collectives keep ranks in step, so the slow rank is the one that waits least in them."""
    shared = tables.collectives[tables.collectives["late_rank"].notna()]
    lags = (_lag_in(tables, run) for _, run in shared.groupby("run"))
    return max(filter(None, lags), key=lambda lag: lag.behind_ns, default=None)


def _lag_in(tables: Tables, shared: pd.DataFrame) -> _Lag | None:
    # A rank that is held up may be late in its turn, but only the one at the source never waits.
    waits = shared.groupby("rank")["wait_ns"].sum().sort_values(kind="stable")
    rank, peer = int(waits.index[0]), int(waits.index[(len(waits) + 1) // 2])
    own = shared[shared["rank"] == rank]
    start, end = tables.digest.windows.elapsed(int(file_keys(own)[0]))
    # The first collective also absorbs the different moments at which the profilers started.
    later = shared[shared.duplicated("rank")] if len(own) > 2 else shared
    later_waits = later.groupby("rank")["wait_ns"].sum().reindex(waits.index, fill_value=0)
    elapsed = (end - start) * (1 if later is shared else 1 - 1 / len(own))
    least = max(STRAGGLER_SHARE * elapsed, _by_chance(tables, later, rank))
    if later_waits[peer] - later_waits[rank] <= least:
        return None

    # Were it on time, the others would wait for the next to last.
    others = shared[shared["rank"] != rank].groupby("collective")["wait_ns"].min()
    gains = own["collective"].map(others) - own["wait_ns"]
    last = int((own["late_rank"] == rank).sum())
    reason = (
        f"it is the last to reach {last:,} of {counted(len(own), 'collective')}, and they wait "
        f"{duration(waits[peer] - waits[rank])} longer than it does"
    )
    gain = typical(gains.groupby(own["step"]).sum())
    return _Lag(rank, int(own["run"].iloc[0]), waits[peer] - waits[rank], reason, peer, gain)


def _by_chance(tables: Tables, shared: pd.DataFrame, rank: int) -> float:
    """How far behind a rank can get when all are late in turn, as some rank always is.

    The jitter is taken from what this rank's own lateness cannot cause: its waits for the others,
    and how much their waits differ. A sum of such errors grows with the root of their number.
    """
    own, others = shared.loc[shared["rank"] == rank, "wait_ns"], shared[shared["rank"] != rank]
    usual = others.groupby("collective")["wait_ns"].transform("median")
    spread = (others["wait_ns"] - usual).abs().mean()
    jitter = own.mean() + spread + (HOST_JITTER_NS if no_device(tables) else 0)
    return float(JITTER_MULTIPLE * jitter * np.sqrt(len(own)))


def _excess(tables: Tables, lag: _Lag) -> tuple[str, str, int] | None:
    """What the late rank spends more time on than its peer: a sentence, advice and a span."""
    files = file_keys(pd.DataFrame({"rank": [lag.rank, lag.peer], "run": lag.run}))
    late, peer = (tables.digest.own_times(int(file)) for file in files)
    if late.empty:
        return None
    times = pd.concat([late, peer], keys=["late", "peer"], names=["side"]).reset_index("side")
    times = times.pivot_table("duration_ns", ["bound", "name"], "side", "sum", 0)
    times = times.reindex(columns=["late", "peer"], fill_value=0)
    more = times["late"] - times["peer"]
    bound = str(more.groupby("bound").sum().idxmax())
    name = str(more[bound].idxmax())
    example = late[(late["bound"] == bound) & (late["name"] == name)]
    if more[bound].sum() <= 0 or example.empty:
        return None
    span = int(longest(example)["span"])
    if name and more[bound][name] > NAMED_EXCESS_SHARE * more[bound].sum():
        what, rows = f"in {called(tables, span)}", times.loc[[(bound, name)]]
    else:
        what = {"host": "on the host", "compute": "in kernels", "memory": "in copies"}[bound]
        rows = times.loc[[bound]]
    own, other = rows.sum().tolist()
    sentence = f" It spends {duration(own)} {what}, against {duration(other)} on rank {lag.peer}."
    return sentence, _ADVICE[bound], span


def _by_steps(steps: pd.DataFrame) -> _Lag | None:
    durations = steps.groupby("rank")["duration_ns"]
    medians = durations.median()
    if len(medians) < 2:
        return None
    rank = int(medians.sort_values().index[-1])
    usual = medians.drop(rank).median()
    if medians[rank] - usual <= STRAGGLER_SHARE * usual:
        return None
    # Where steps vary, some rank has the highest median by chance.
    its_quick = durations.quantile(0.25, interpolation="higher")[rank]
    if its_quick <= durations.quantile(0.75, interpolation="lower").drop(rank).median():
        return None
    reason = f"its median step takes {duration(medians[rank])}, and the others' {duration(usual)}"
    return _Lag(rank, 0, medians[rank] - usual, reason)
