"""A small PNG of memory over the program, for the preview."""

import numpy as np
import pandas as pd

from traceglass.schema.executable import USAGE_COLUMN
from traceglass.widgets._png import png

_WIDTH, _HEIGHT = 720, 96
COLOURS = {"argument": 0x8DB8E8, "output": 0x93CF95, "constant": 0xBBA6E3, "temporary": 0xF2B279}
"""As in `js/src/lib/memory.ts`."""


def usage_picture(usage: pd.DataFrame) -> bytes | None:
    tops = usage[[USAGE_COLUMN[kind] for kind in COLOURS]].to_numpy(float).cumsum(axis=1)
    if not len(tops) or tops.max() <= 0:
        return None
    # Each column shows the highest of its steps, so that a short peak is not lost.
    columns = np.maximum.reduceat(tops, np.arange(_WIDTH) * len(tops) // _WIDTH)
    levels = (np.arange(_HEIGHT)[::-1] + 0.5) * tops.max() / _HEIGHT
    layer = (levels[:, None, None] > columns).sum(axis=2)
    return png(np.where(layer < len(COLOURS), layer + 1, 0), COLOURS.values())
