"""A memory snapshot of a million entries: the time to its first view, and the frame rate of a pan.

There is no GPU here, so the snapshot is made up: the training steps of a model of 48 layers, with
sizes that vary from step to step. It is laid out as torch writes it, with shared frames and a list
for each traceback. Each figure is timed in a process of its own, after its imports.

    bench_snapshot.py [ENTRIES]
"""

import pickle
import random
import statistics
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from playwright.sync_api import sync_playwright

import traceglass as tg

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import lab

ROUNDS = 3
LAYERS, OPS = 48, 24
TORCH = "/venv/lib/python3.11/site-packages/torch"
TIMED = "import pickle, sys, time\n{}\npath = sys.argv[1]\nstart = time.process_time()\n{}\n"
JOBS = {
    "pickle.load": ("", "data = pickle.load(open(path, 'rb'))"),
    "trace_plot": (
        "from torch.cuda._memory_viz import trace_plot",
        "open(path + '.html', 'w').write(trace_plot(pickle.load(open(path, 'rb'))))",
    ),
    "traceglass": (
        # Formats and kinds are imported on first use.
        "import traceglass as tg, traceglass.widgets\n"
        "list(tg.parsers.FORMATS), list(tg.results.KINDS)",
        "output = tg.load(path)._repr_mimebundle_()",
    ),
}
PAN = """async (plots) => {
  const frame = () => new Promise(requestAnimationFrame);
  const press = (key) => plots.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const rate = async (keys) => {
    const start = performance.now();
    for (let n = 0; n < 120; n++) { press(keys[(n >> 1) % 2]); await frame(); }
    return 120_000 / (performance.now() - start);
  };
  press("w"); await frame();
  return [await rate(["a", "d"]), await rate(["ArrowLeft", "ArrowRight"]), await rate(["x", "x"])];
}"""


@cache
def frame(filename: str, line: int, name: str) -> dict[str, object]:
    return {"filename": filename, "line": line, "name": name}


@cache
def stack(phase: str, op: int, with_cpp: bool) -> list[dict[str, object]]:
    module = [frame(f"{TORCH}/nn/modules/module.py", n, "_call_impl") for n in (1762, 1751)]
    python = {
        "forward": [
            frame(f"{TORCH}/nn/functional.py", 100 + op, "op"),
            *(
                f
                for n in (op, 60, 90)
                for f in (frame("/job/model.py", 10 + n, "forward"), *module)
            ),
            frame("/job/train.py", 20, "<module>"),
        ],
        "backward": [],
        "optimizer": [
            frame(f"{TORCH}/optim/adam.py", op, "step"),
            frame("/job/train.py", 23, "<module>"),
        ],
    }[phase]
    cpp = [frame("??", 0, f"at::native::{phase}_{op}_{n}(at::Tensor const&)") for n in range(40)]
    cpp += [frame("??", 0, "torch::autograd::Engine::thread_main()")] * (phase == "backward")
    return cpp * with_cpp + python


def snapshot(entries: int, with_cpp: bool) -> dict[str, object]:
    trace: list[dict[str, object]] = []
    unused, sizes, chance = list(range(2**40, 2**41, 2**27)), {}, random.Random(0)

    def log(action: str, address: int, frames: object) -> None:
        time = 1_700_000_000_000_000 + 20 * len(trace) + chance.randrange(10)
        entry = {"action": action, "addr": address, "size": sizes[address][0], "stream": 0}
        trace.append({**entry, "time_us": time, "compile_context": "N/A", "frames": frames})

    def malloc(size: int, phase: str, op: int) -> int:
        sizes[address := unused.pop()] = size, stack(phase, op, with_cpp)
        log("alloc", address, list(sizes[address][1]))
        return address

    def free(address: int) -> None:
        frames = list(sizes[address][1])
        log("free_requested", address, frames)
        log("free_completed", address, frames)
        unused.append(address)

    while len(trace) < entries:
        size = 4096 * chance.randrange(300, 512)
        saved = [malloc(size * (1 + n % 4), "forward", n % OPS) for n in range(LAYERS * OPS)]
        gradients = []
        for n, address in enumerate(reversed(saved)):
            free(malloc(size, "backward", n % OPS))
            gradients += [malloc(2**22, "backward", 0)] if n % 4 == 0 else []
            free(address)
        for n in range(len(gradients)):
            free(malloc(2**22, "optimizer", n % 3))
        for address in gradients:
            free(address)
    return {"segments": [], "device_traces": [trace]}


def seconds(job: str, path: Path) -> float:
    code = (
        TIMED.format(*JOBS[job])
        + "print(time.process_time() - start, flush=True); import os; os._exit(0)"
    )
    return float(subprocess.check_output([sys.executable, "-c", code, str(path)]))


def frame_rates(path: Path) -> list[float]:
    page_path = path.with_suffix(".view.html")
    html = tg.load(path)._repr_mimebundle_()[0]["text/html"]
    extent = "all" if '"partial":false' in html else "part"
    print(f"  the output has {len(html) / 1e6:.1f} MB, with {extent} of the allocations")
    page_path.write_text(f"<!doctype html><meta charset=utf-8>{html}", "utf-8")
    with sync_playwright() as playwright:
        page = lab.launch(playwright).new_page(viewport={"width": 1200, "height": 900})
        page.goto(page_path.as_uri())
        return page.get_by_role("slider").evaluate(PAN)


def main() -> None:
    entries = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    is_met = True
    for name, with_cpp in (("C++ and Python frames", True), ("Python frames alone", False)):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "snapshot.pickle")).write_bytes(
                pickle.dumps(snapshot(entries, with_cpp))
            )
            print(f"{entries:,} entries, {name}: {path.stat().st_size / 1e6:.0f} MB")
            rounds = [{job: seconds(job, path) for job in JOBS} for _ in range(ROUNDS)]
            cost = {job: statistics.median(each[job] for each in rounds) for job in JOBS}
            for job, time in cost.items():
                print(f"  {job:<12} {time:5.2f} s, {time / cost['traceglass']:.2f} times ours")
            pan, cursor, still = frame_rates(path)
            print(
                f"  frames a second: pan {pan:.0f}, cursor {cursor:.0f}, nothing moving {still:.0f}"
            )
            ours = cost["traceglass"]
            is_quick = 3 * ours <= cost["trace_plot"] or ours <= 1.5 * cost["pickle.load"]
            is_met &= is_quick and pan >= 30
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
