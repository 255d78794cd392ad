"""The memory of two runs compared."""

import pandas as pd

from traceglass.analysis.diff.findings import findings
from traceglass.analysis.diff.holders import holders
from traceglass.analysis.diff.totals import Figures
from traceglass.results.base import table
from traceglass.results.diff.result import Diff
from traceglass.results.memory.result import Memory
from traceglass.schema import diff as schema
from traceglass.schema.units import size


class MemoryDiff(Diff[Memory]):
    """The peak before and after, and the lines that account for the difference."""

    _compared_names = ("holders", "findings")

    @table(schema.HOLDERS)
    def holders(self) -> pd.DataFrame:
        """One row for each line that holds part of either peak, the largest change first."""
        return holders(self.before.holders, self.after.holders)

    @property
    def lines(self) -> pd.DataFrame:
        """`holders`, under the name that its rows have on each side."""
        return self.holders

    @table(schema.FINDINGS)
    def findings(self) -> pd.DataFrame:
        """One row for each finding: `new`, `worse`, `fixed`, `better` or the `same`."""
        return findings(self.before.findings, self.after.findings, by_count=False)

    @property
    def notes(self) -> list[str]:
        return super().notes + self.peak_notes

    @property
    def peak_notes(self) -> list[str]:
        """Why a side's peak may not be that of its code."""
        notes = []
        for name, side in self._sides.items():
            if side.fullest and side.fullest.row["history"] == "empty":
                notes.append(
                    f"The history on the {name} side is empty, so its peak is only what it ended "
                    "with."
                )
            elif side.fullest:
                notes += side.fullest.leftover_notes(f"peak on the {name} side")
        return notes

    @property
    def lead(self) -> str:
        peaks = " → ".join(size(side.peak_bytes) for side in (self.before, self.after))
        return f"peak {peaks}"

    def _figures(self, side: Memory) -> Figures:
        heap = side.fullest.row if side.fullest else {}
        return {
            "peak_bytes": side.peak_bytes,
            "final_bytes": heap.get("final_bytes"),
            "reserved_bytes": heap.get("reserved_bytes"),
        }
