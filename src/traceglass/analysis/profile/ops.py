"""Totals and percentiles for each kind of span."""

import numpy as np
import pandas as pd

from traceglass.analysis.profile.arrays import Flags, ints, optional
from traceglass.schema.profile import OPS, OPS_BY_SHAPE

_PERCENTILES = {"min_ns": 0, "p50_ns": 50, "p90_ns": 90, "p99_ns": 99, "max_ns": 100}


def ops(
    spans: pd.DataFrame,
    device_times: pd.DataFrame,
    *,
    by_shape: bool = False,
    without: Flags | None = None,
) -> pd.DataFrame:
    """The most self time first. Left out are the profiler's own span, and those with no end."""
    table = OPS_BY_SHAPE if by_shape else OPS
    labels: list[str] = [
        name for name in ("name", "category", "input_shapes") if name in table.columns
    ]
    counted = (spans["role"] != "profiler") & spans["duration_ns"].notna()
    kept = np.flatnonzero(counted if without is None else counted & ~without)
    if not len(kept):
        return table.from_rows()
    group = np.zeros(len(kept), np.int64)
    for name in labels:
        codes = spans[name].cat.codes.to_numpy()[kept].astype(np.int64) + 1
        group = pd.factorize(group * (codes.max() + 1) + codes)[0]

    # Sorted by duration within each group, every statistic is a slice or an index.
    durations = ints(spans["duration_ns"])
    order = np.argsort(durations[kept])
    counts = np.bincount(group)
    order = kept[
        order[np.argsort(group.astype(np.min_scalar_type(len(counts)))[order], kind="stable")]
    ]
    firsts = np.cumsum(counts) - counts

    def total(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[order], firsts, dtype=np.result_type(values, np.int64))

    columns = {name: spans[name].array[order[firsts]] for name in [*labels, "role"]}
    totals = total(durations)
    table_columns = {
        **columns,
        "count": counts,
        "total_ns": totals,
        "self_ns": total(ints(spans["self_ns"])),
        "mean_ns": (totals + counts // 2) // counts,
        # Nearest rank, so that each is a duration that occurred.
        **{
            name: durations[order[firsts + np.maximum(-(-counts * percent // 100) - 1, 0)]]
            for name, percent in _PERCENTILES.items()
        },
    }

    # An op that launches kernels returns before they run, so its rate is over their time.
    working = durations
    for name in ("device_ns", "self_device_ns"):
        sums = np.zeros(len(counts), np.int64)
        if len(device_times):
            each = np.zeros(len(spans), np.int64)
            each[ints(device_times["id"])] = ints(device_times[name])
            sums = total(each)
            if name == "device_ns":
                working, launched = np.where(each > 0, each, durations), sums > 0
        else:
            launched = np.zeros(len(counts), bool)
        table_columns[name] = optional(sums, launched)
    for name in ("flops", "bytes"):
        known = spans[name].notna().to_numpy()
        amount = pd.Series(total(spans[name].to_numpy(np.float64, na_value=0))).where(
            total(known) > 0
        )
        seconds = pd.Series(total(working * known) / 1e9)
        table_columns[name] = amount.where(amount.abs() < 2.0**63) if name == "bytes" else amount
        table_columns[f"{name}_per_s"] = amount / seconds.where(seconds > 0)
    result = table.from_columns(table_columns)
    return result.sort_values("self_ns", ascending=False, kind="stable", ignore_index=True)
