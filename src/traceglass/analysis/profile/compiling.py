"""The part of a profile that is `torch.compile` at work, and not the model."""

import re

import numpy as np
import pandas as pd

from traceglass.analysis.profile.arrays import Flags, covered, file_keys, groups, ints

COMPILING = re.compile(
    r"dynamo|entire_frame_compile|entire_backward_compile|inductor_compile|.* \(dynamo_timed\)"
    r"|backward\._backward_impl|compile_fx\.<locals>\.bw_compiler"
)


def compile_time(spans: pd.DataFrame) -> int:
    """On the rank that compiled longest. A trace's own phases are nothing else, and give 0."""
    found = spans.iloc[np.flatnonzero(_is_compiling(spans))]
    if found.empty:
        return 0
    starts = ints(found["start_ns"])
    ends = starts + ints(found["duration_ns"])
    return max((covered(starts[at], ends[at]) for _, at in groups(file_keys(found))), default=0)


def in_compile(spans: pd.DataFrame) -> Flags:
    """Which of a profile's whole `spans` are the compiler's, or inside one that is."""
    inside = _is_compiling(spans)
    if inside.any():
        own = np.arange(len(spans))
        above = spans["parent"].to_numpy(np.int64, na_value=-1)
        above = np.where(above < 0, own, above)
        # Each round looks twice as far up.
        for _ in range(int(spans["depth"].max()).bit_length()):
            inside, above = inside | inside[above], above[above]
    return inside


def _is_compiling(spans: pd.DataFrame) -> Flags:
    labels = spans["name"].astype("category").cat.categories
    if not (names := [name for name in labels if COMPILING.fullmatch(name)]):
        return np.zeros(len(spans), bool)
    return (spans["name"].isin(names) & (spans["category"] != "dynamo_timed")).to_numpy()
