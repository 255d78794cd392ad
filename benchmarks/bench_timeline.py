"""The profile explorer in JupyterLab and headless Chromium, with a million spans and with ten.

Exits 1 unless a million paint within 3 s and keep 95% of frames under 33 ms, and ten million
bring detail within 300 ms of every zoom.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import profiles
import zstandard
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import lab

# The time between frames while a wheel event arrives in each: in, sideways, and out again.
FRAMES = """async (canvas) => {
  const { left, top, width } = canvas.getBoundingClientRect();
  const at = { clientX: left + 0.4 * width, clientY: top + 30, bubbles: true, cancelable: true };
  const times = [];
  for (let n = 0; n < 480; n++) {
    const zoom = { ctrlKey: true, deltaY: n < 240 ? -7 : 7 };
    const move = Math.floor(n / 60) % 2 ? { deltaX: 12 } : zoom;
    canvas.dispatchEvent(new WheelEvent("wheel", { ...at, ...move }));
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times.slice(1).map((time, n) => time - times[n]);
}"""
# From each fivefold zoom until a frame has been drawn that needs no finer data.
ZOOMS = """async (canvas) => {
  const { left, top, width } = canvas.getBoundingClientRect();
  const waits = [];
  for (let n = 0; n < 24; n++) {
    const wheel = { clientX: left + (width * (2 + (n % 7))) / 10, clientY: top, ctrlKey: true };
    const [before, start] = [canvas.dataset.view, performance.now()];
    const deltaY = Math.floor(n / 6) % 2 ? 40 : -40;
    for (let i = 0; i < 4; i++) canvas.dispatchEvent(new WheelEvent("wheel", { ...wheel, deltaY }));
    let fetched = false;
    while (canvas.dataset.view === before || canvas.dataset.settled !== "true") {
      await new Promise(requestAnimationFrame);
      fetched ||= canvas.dataset.settled === "false";
      if (performance.now() - start > 5000) break;
    }
    if (fetched) waits.push(performance.now() - start);
  }
  return waits;
}"""


def show(server: lab.Lab, browser: Any, copies: float) -> tuple[Any, Any, float]:
    """Loads in a fresh kernel, then times the cell that shows it, to the first frame of spans."""
    path = server.root / f"{copies}.json.zst"
    with zstandard.open(path, "wb", zstandard.ZstdCompressor(1)) as file:
        profiles.repeat(copies, file)
    page = browser.new_page(viewport={"width": 1300, "height": 1200})
    notebook = server.open(page, lab.write_notebook(server.root / f"{time.time_ns()}.ipynb").name)
    notebook.run(f"import traceglass as tg\nprofile = tg.load('{path.name}')")
    start = time.perf_counter()
    canvas = notebook.run("profile", wait=False).locator("canvas.lanes[data-view]")
    canvas.wait_for(timeout=300_000)
    seconds = time.perf_counter() - start
    page.locator(".shell[data-live=true]").wait_for()
    print(f"{int(notebook.value('len(profile.spans)')):,} spans: first paint in {seconds:.2f} s")
    return notebook, canvas, seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=float, default=22.5, help="copies in the larger profile")
    copies = parser.parse_args().large
    with (
        tempfile.TemporaryDirectory() as scratch,
        sync_playwright() as playwright,
        lab.serve(Path(scratch)) as server,
    ):
        browser = lab.launch(playwright)
        paints, frames = [], []
        for _ in range(3):
            notebook, canvas, seconds = show(server, browser, 2.25)
            paints.append(seconds)
            frames += canvas.evaluate(FRAMES)
            notebook.shut_down()
            notebook.page.close()
        paint, frame = statistics.median(paints), statistics.quantiles(frames, n=20)[-1]
        print(f"frames: median {statistics.median(frames):.1f} ms, 95th percentile {frame:.1f} ms")

        _, canvas, _ = show(server, browser, copies)
        waits = canvas.evaluate(ZOOMS)
        print(
            f"detail after {len(waits)} zooms that needed it: "
            f"median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms"
        )
    return 0 if paint <= 3 and frame < 33 and max(waits) <= 300 else 1


if __name__ == "__main__":
    sys.exit(main())
