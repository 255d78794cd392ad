"""A model of hosts and their GPUs that writes what Kineto would. Times are in microseconds."""

import itertools
from collections import defaultdict
from contextlib import contextmanager

import traceglass as tg
from support import chrome
from support.chrome import span

CALL, LATENCY, WAKING = 2, 3, 1
H100 = {"deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3"}]}


class Rank:
    def __init__(self):
        self.events, self.now, self.thread = [], 0, 1
        self.free = defaultdict(int)
        """When each stream will have run all that it was given."""
        self._ids, self._steps = itertools.count(1), itertools.count()

    @contextmanager
    def inside(self, name, cat="cpu_op", **args):
        self.events.append(
            event := span(name, self.now, 0, cat=cat, pid=100, tid=self.thread, **args)
        )
        yield
        event["dur"] = round(self.now - event["ts"], 3)

    def step(self):
        return self.inside(f"ProfilerStep#{next(self._steps)}", "user_annotation")

    @contextmanager
    def backward(self):
        self.thread = 2
        with self.inside("autograd::engine::evaluate_function: MmBackward0"):
            yield
        self.thread = 1

    def cpu(self, name, time, cat="cpu_op"):
        with self.inside(name, cat):
            self.now += time

    def call(self, name="cudaLaunchKernel"):
        id = next(self._ids)
        with self.inside(name, "cuda_runtime", correlation=id):
            self.now += CALL
        return id

    def ready(self, stream):
        return max(self.now + LATENCY, self.free[stream])

    def run(self, id, name, time, stream=7, cat="kernel", device=0, **args):
        start = self.ready(stream)
        self.free[stream] = start + time
        self.events.append(
            span(name, start, time, cat=cat, pid=device, tid=stream, correlation=id, **args)
        )

    def kernel(self, name, time, stream=7, op="aten::mm", inputs=None, **more):
        with self.inside(op, **inputs or {}):
            self.run(self.call(), name, time, stream, **more)

    def graph(self, *kernels):
        id = self.call("cudaGraphLaunch")
        for name, time in kernels:
            self.run(id, name, time)

    def wait(self, stream, other):
        self.free[stream] = max(self.free[stream], self.free[other])

    def sync(self, op="aten::item"):
        with self.inside(op), self.inside("cudaDeviceSynchronize", "cuda_runtime"):
            self.now = max([self.now, *self.free.values()]) + WAKING

    def load(self, **header):
        return tg.load(chrome.text(self.events, **header))


def all_reduce(ranks, time, stream=7, count=1_000_000, group="0", name="allreduce"):
    """It ends everywhere at once, `time` after the last rank has reached it."""
    facts = {"Collective name": name, "In msg nelems": count, "Out msg nelems": count}
    facts |= {"dtype": "Float", "Group size": len(ranks), "Process Group Name": group}
    ids = []
    for rank in ranks:
        with rank.inside("c10d::allreduce_"):
            ids.append(rank.call())
    end = max(rank.ready(stream) for rank in ranks) + time
    for rank, id in zip(ranks, ids, strict=True):
        rank.run(id, "ncclDevKernel_Generic", end - rank.ready(stream), stream, **facts)


def files(ranks, clocks=()):
    """`clocks` are added to the times of the first ranks."""
    return [
        chrome.text(
            [event | {"ts": event["ts"] + clock} for event in rank.events],
            distributedInfo={"rank": number},
        )
        for number, (rank, clock) in enumerate(itertools.zip_longest(ranks, clocks, fillvalue=0))
    ]


def load(ranks, clocks=()):
    return tg.load(files(ranks, clocks))


@contextmanager
def step(ranks):
    steps = [rank.step() for rank in ranks]
    for each in steps:
        each.__enter__()
    yield
    for each in steps:
        each.__exit__(None, None, None)


def data_parallel(count=3, steps=4, work=lambda rank, number: rank.kernel("gemm", 3000)):
    ranks = [Rank() for _ in range(count)]
    for _ in range(steps):
        with step(ranks):
            for number, rank in enumerate(ranks):
                work(rank, number)
            all_reduce(ranks, 500)
            for rank in ranks:
                rank.sync()
    return ranks


def shaped(*dims, dtype="c10::BFloat16"):
    return {"Input Dims": list(dims), "Input type": [dtype] * len(dims)}
