"""Reopening a saved profile, against parsing the Chrome trace that it came from.

Each is timed in a fresh process, from the call of `tg.load` to a sum over `spans`. Exits 1 unless
reopening is 5 times faster.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import profiles

TIMED = """
import sys, time, traceglass as tg
list(tg.parsers.FORMATS), list(tg.results.KINDS)  # These import on first use.
start = time.perf_counter()
profile = tg.load(sys.argv[1])
if sys.argv[2:]:
    profile.save(sys.argv[2])
assert profile.spans['self_ns'].sum() > 0
print(time.perf_counter() - start)
"""


def seconds(*paths: Path) -> float:
    return float(subprocess.check_output([sys.executable, "-c", TIMED, *paths]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    path = profiles.recorded()
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "saved")
        print(f"parse and save {seconds(path, saved):6.2f} s")
        size = sum(each.stat().st_size for each in saved.iterdir())
        print(f"{path.stat().st_size / 1e6:.0f} MB, saved in {size / 1e6:.1f} MB")
        samples = [(seconds(path), seconds(saved)) for _ in range(rounds)]
    medians = []
    for name, times in zip(("parse", "reopen"), zip(*samples, strict=True), strict=True):
        medians.append(statistics.median(times))
        print(f"{name:<14} {medians[-1]:6.2f} s ({min(times):.2f} to {max(times):.2f})")
    print(f"{(speed := medians[0] / medians[1]):.1f} times faster")
    return 0 if speed >= 5 else 1


if __name__ == "__main__":
    sys.exit(main())
