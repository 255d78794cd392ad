"""The critical path of one step, against Holistic Trace Analysis, and at ten times the size.

Exits 1 unless it takes a tenth of the CPU time and grows at most 12 times. The profile is a written
one; pass a Kineto trace with steps to use that. HTA's analysis needs pandas 2, so it gets an
environment of its own in benchmarks/data/.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import traceglass as tg

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import gpu

PEER = """
import sys, time
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
rank = min(analysis.t.traces)
start = time.process_time()
graph, is_found = analysis.critical_path_analysis(rank, "ProfilerStep", 0)
assert is_found and graph.critical_path_nodes
print(time.process_time() - start)
"""
PEER_NEEDS = ("pandas<3", "networkx", "plotly", "psutil", "pydot", "pyyaml")


def peer_python() -> Path:
    folder = Path(__file__).parent / "data" / "hta"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        pip = [folder / "bin" / "python", "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, *PEER_NEEDS], check=True)
        subprocess.run([*pip, "--no-deps", "HolisticTraceAnalysis==0.5.0"], check=True)
        (folder / "ready").touch()
    return folder / "bin" / "python"


def training(count: int, steps: int, layers: int) -> list[gpu.Rank]:
    """Data parallel, with gradients reduced on a stream of their own."""
    ranks = [gpu.Rank() for _ in range(count)]
    for _ in range(steps):
        with gpu.step(ranks):
            for layer in range(2 * layers):
                for number, rank in enumerate(ranks):
                    with rank.inside("aten::linear"):
                        rank.cpu("aten::t", 3)
                        rank.kernel("gemm", 20 + (layer + number) % 17 + 30 * (number == 7))
                    rank.now += 4
                if layer >= layers and layer % 25 == 0:
                    for rank in ranks:
                        rank.wait(20, 7)
                    gpu.all_reduce(ranks, 300, stream=20)
            for rank in ranks:
                rank.sync()
    return ranks


def write(path: Path, layers: int) -> Path:
    """Two steps, since HTA drops the last."""
    (rank,) = training(1, 2, layers)
    for number, event in enumerate(rank.events, 1):
        event["args"] |= {"External id": number}
        event["args"] |= {"stream": event["tid"]} if event["cat"] == "kernel" else {}
    header = {"distributedInfo": {"rank": 0}, "traceEvents": rank.events}
    path.write_text(json.dumps(header, indent=1))
    return path


def ours(path: Path) -> float:
    """Of every step, with the nesting and the joins that HTA does as it loads."""
    profile = tg.load(path)
    start = time.process_time()
    assert len(profile.critical_path)
    return time.process_time() - start


def many_ranks(count: int) -> float:
    """Wall time, with the load: the workers that read a large job also analyse it."""
    files = gpu.files(training(count, 4, 50))
    start = time.perf_counter()
    profile = tg.load(files)
    assert len(profile.critical_path)
    assert profile.findings.query("rule == 'straggler'")["rank"].tolist() == [7]
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    python = peer_python()
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        if args.profile:
            path = Path(shutil.copy(args.profile, one))
        else:
            path = write(Path(one, "rank.json"), 2500)
        rounds = []
        for _ in range(args.rounds):
            done = subprocess.run([python, "-c", PEER, one], capture_output=True, check=True)
            rounds.append((ours(path), float(done.stdout.split()[-1])))
        own, peer = map(statistics.median, zip(*rounds, strict=True))
        print(f"traceglass {own:.3f} s, HTA {peer:.2f} s: {peer / own:.0f} times faster")
        sizes = (write(Path(other, f"{layers}.json"), layers) for layers in (2500, 25_000))
        usual, larger = (min(ours(each) for _ in range(args.rounds)) for each in sizes)
    print(f"at ten times the size, {larger / usual:.1f} times the time")
    few, many = many_ranks(102), many_ranks(1024)
    print(f"load, path and findings of 102 ranks {few:.1f} s, of 1,024 ranks {many:.1f} s")
    return 0 if peer / own >= 10 and max(larger / usual, many / few) <= 12 else 1


if __name__ == "__main__":
    sys.exit(main())
