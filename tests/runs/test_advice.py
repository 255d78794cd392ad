"""Each planted problem is named first, at its line, and following each piece of advice ends it."""

import pytest

from support.runs import marked, warnings_of

DATASET = """
    class Rows:
        def __len__(self):
            return 24
        def __getitem__(self, index):
            return {sample}  # cause
    ready = [x[0]] * 24
    for batch in DataLoader({rows}, batch_size=4, {loader}):
        train(batch)
        time.sleep({model})
"""
BATCHES = """
    def get_batch():
        return {}  # cause
    for _ in range(6):
        batch = get_batch()
        train(batch)
"""
HOT = "torch.tensor([float(n) for n in range(100_000)][:64])"
SLEEPY = "time.sleep(0.005) or x[0]"


def dataset(sample, rows="Rows()", loader="", model=0):
    return DATASET.format(sample=sample, rows=rows, loader=loader, model=model)


def loop(body, before="", steps=6):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return f"{before}\nfor step in range({steps}):\n    train()\n{lines}"


TABLE = "table = torch.zeros(40_000, 64, dtype=torch.float16)"
HISTORY = "history = [{'n': list(range(9))} for _ in range(2000)]"
SQUASH = "rows = torch.randn(100, 8)\nsquash = torch.compile(lambda x: x.tanh(), backend='eager')"
EACH = "each = torch.compile(lambda rows: [squash(r) for r in rows], backend='eager')"
MANY = "add = torch.compile(lambda xs: xs[0] + sum(x.ndim for x in xs), backend='eager')"
THREAD = "threading.Thread(target=time.sleep, args=[{}]).start()  # cause"
GARBAGE = "kept = [[n] for n in range(1_500_000)]"

# For each: the rule, words of its advice, the program, and the program after each remedy.
CASES = {
    "Python in a dataset": (
        "data-wait",
        "on tensors, or once before the loop",
        dataset(HOT),
        [dataset("torch.arange(64.0)"), dataset(HOT, rows="ready")],
    ),
    "I/O in a dataset": (
        "data-wait",
        "into memory once, or give the DataLoader workers",
        dataset(SLEEPY, model=0.03),
        [dataset(SLEEPY, rows="ready"), dataset(SLEEPY, loader="num_workers=2", model=0.03)],
    ),
    "samples one at a time": (
        "data-wait",
        "for a whole batch at once",
        BATCHES.format("torch.stack([x[n % 32] * 2 for n in range(2000)])[:32]"),
        [BATCHES.format("x * 2")],
    ),
    "too few workers": (
        "data-wait",
        "Give it more of them",
        dataset(SLEEPY, loader="num_workers=1", model=0.008).replace(
            "):\n        train", "):  # cause\n        train"
        ),
        [
            dataset(SLEEPY, loader="num_workers=6", model=0.03).replace(
                "):\n        train", "):  # cause\n        train"
            )
        ],
    ),
    "a hot loop": (
        "hot-python",
        "on tensors or arrays, or only once",
        loop("sum(n * n for n in range(300_000))  # cause"),
        [loop("torch.arange(300_000).square().sum()  # cause")],
    ),
    "a library's Python": (
        "hot-python",
        "once",
        loop("copy.deepcopy(history)  # cause", HISTORY),
        [loop("pass  # cause", f"{HISTORY}\ncopy.deepcopy(history)")],
    ),
    "a checkpoint in each step": (
        "hot-python",
        "only every so many steps",
        loop("torch.save(big, io.BytesIO())  # cause", "big = torch.zeros(5_000_000)"),
        [loop("if step % 1000 == 999: torch.save(big, io.BytesIO())  # cause", "big = None")],
    ),
    "blocking": (
        "blocking",
        "in a thread that the step does not wait for",
        loop("time.sleep(0.05)  # cause"),
        [loop(THREAD.format(0.02))],
    ),
    "a loop of tiny ops": (
        "tiny-ops",
        "on the whole batch",
        loop("sum(row.abs().sum() for row in rows)  # cause", "rows = torch.randn(500, 4)"),
        [loop("rows.abs().sum()  # cause", "rows = torch.randn(500, 4)")],
    ),
    "a cast": (
        "repeated-copy",
        "convert it once before the loop. If only a part",
        loop("table.float()[:8]  # cause", TABLE.replace("40_000", "200_000")),
        [loop("table[:8].float()  # cause", TABLE), loop("table[:8]  # cause", f"{TABLE}.float()")],
    ),
    "a tensor that grows": (
        "repeated-copy",
        "collect the parts",
        loop("seen = torch.cat([seen, x])  # cause", "seen = torch.zeros(200_000, 64)"),
        [loop("seen.append(x)  # cause", "seen = [torch.zeros(200_000, 64)]") + "torch.cat(seen)"],
    ),
    "a copy for its layout": (
        "repeated-copy",
        "copy it once before the loop",
        loop("big.T.contiguous()[0]  # cause", "big = torch.zeros(2500, 2500)"),
        [loop("big[0]  # cause", "big = torch.zeros(2500, 2500).T.contiguous()")],
    ),
    "tiny compiled calls": (
        "guard-overhead",
        "once on the whole batch, or compile the function that has the loop",
        loop("for row in rows.unbind():\n    squash(row)  # cause", SQUASH),
        [
            loop("squash(rows)  # cause", SQUASH),
            loop(
                "each(rows)  # cause",
                f"{SQUASH}\n{EACH}",
            ),
        ],
    ),
    "many tensors into one compiled call": (
        "guard-overhead",
        "Pass fewer and larger ones",
        loop("add(xs)  # cause", f"{MANY}\nxs = list(torch.ones(6000, 2))"),
        [loop("add(xs)  # cause", f"{MANY}\nxs = [torch.ones(6000, 2)]")],
    ),
    "a new compile in each step": (
        "compile-in-step",
        "do not reset the compiler in the loop",
        loop("torch.compiler.reset()\ntorch.compile(lambda x: x + 1, backend='eager')(x)  # cause"),
        [loop("add(x)  # cause", "add = torch.compile(lambda x: x + 1, backend='eager')")],
    ),
    "a stall every few steps": (
        "stall",
        "less often, or in a thread",
        loop("if step % 4 == 3: time.sleep(0.1)  # cause", steps=12),
        [loop(f"if step % 4 == 3: {THREAD.format(0.1)}", steps=12)],
    ),
    "workers that start again in each epoch": (
        "stall",
        "persistent_workers=True",
        *(
            wrap(
                "loader = DataLoader(x, batch_size=4, num_workers=1, "
                f"worker_init_fn=lambda n: time.sleep(0.3), persistent_workers={keep})\n"
                "for _ in range(3):\n    for batch in loader:  # cause\n        train(batch)\n"
                "        time.sleep(0.02)"
            )
            for wrap, keep in ((str, False), (lambda source: [source], True))
        ),
    ),
    "garbage collection": (
        "stall",
        "gc.freeze()",
        loop("if step % 4 == 3: gc.collect()  # cause", GARBAGE, 12),
        [
            loop("if step % 4 == 3: gc.collect()  # cause", f"{GARBAGE}\ngc.freeze()", 12)
            + "gc.unfreeze()"
        ],
    ),
}
QUICK = ("Python in a dataset", "a hot loop", "blocking", "a loop of tiny ops", "a cast")


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(
    "case",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in CASES],
)
def test_the_cause_is_named_and_its_advice_works(record, case):
    rule, words, source, remedies = CASES[case]
    run = record(source)
    # A sleep that stands for the model's own work is a finding too.
    found = warnings_of(run)
    first = found[
        ~found["code"].str.startswith("time.sleep(0.0") | found["code"].str.endswith("cause")
    ].iloc[0]
    seen = "\n".join([*run.findings["message"], run.steps.to_string()])
    assert (first["rule"], first["code"].endswith("# cause")) == (rule, True), seen
    assert words in first["advice"]
    assert first["gain_ns"] > 0
    for remedy in remedies:
        assert marked(warnings_of(record(remedy)), "cause")["message"].tolist() == []


BREAK = """
    @torch.compile(backend="eager")
    def forward(x):
        x = x.sin()
        {statement}  # break
        return x.cos()
    for _ in range(12):
        forward(x)
        {rest}
"""


def test_a_break_has_its_cost_in_a_step_and_one_that_costs_nothing_is_no_warning(record):
    costly = record(BREAK.format(statement="torch._dynamo.graph_break()", rest="pass"))
    (found,) = marked(warnings_of(costly), "break").itertuples()
    assert 0 < found.gain_ns < costly.step_ns
    beside = record(BREAK.format(statement="torch._dynamo.graph_break()", rest="time.sleep(0.05)"))
    assert beside.findings[["rule", "severity"]].to_numpy().tolist() == [
        ["blocking", "warning"],
        ["graph-break", "info"],
    ]
    assert marked(record(BREAK.format(statement="pass", rest="pass")).findings, "break").empty


def test_recompiling_in_steady_steps_is_one_finding_with_its_gain(record):
    run = record("""
        scale = torch.compile(lambda x, step: x * step, backend="eager", dynamic=False)
        for step in range(5):
            scale(x, step)
    """)
    (found,) = warnings_of(run).itertuples()
    assert "recompile" in found.tags
    assert "It compiles in 4 of 4 steady steps" in found.message
    assert found.gain_ns > run.step_ns / 2


def test_a_healthy_run_has_no_warning_and_says_where_its_time_goes(record):
    run = record("""
        big = torch.randn(20_000, 64)
        for _ in range(6):
            train(big)
    """)
    assert warnings_of(run).empty
    assert "no large waste was found" in run.verdict
    assert f":{run.lines['line'][0]}`" in run.verdict
