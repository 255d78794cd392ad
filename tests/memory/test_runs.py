"""`run.memory`, on real captures. Each piece of advice is followed, and its saving measured."""

import gc
import inspect
import json
import pickle
import weakref
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint, checkpoint_sequential

import traceglass as tg
from support import allocator, chrome
from traceglass.cli import main
from traceglass.schema.units import size

MIB = 2**20


def captured(work, *args, **settings):
    gc.collect()
    with tg.capture(profile=True, **settings) as run:
        work(*args)
    return run


def rise(run):
    """Other tests leave tensors in this process."""
    return run.memory.peak_bytes - run.memory.heaps["before_bytes"].item()


def line_of(function, marker):
    lines, first = inspect.getsourcelines(function)
    return first + next(n for n, line in enumerate(lines) if line.endswith(f"# {marker}\n"))


def found(run, rule):
    return list(run.findings[run.findings["rule"] == rule].itertuples())


def assert_cured(rule, broken, fixed, tolerance=0.2):
    (finding,) = found(broken, rule)
    assert finding.gain_bytes == pytest.approx(rise(broken) - rise(fixed), rel=tolerance)
    assert found(fixed, rule) == []
    return finding


class Block(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.up, self.down = nn.Linear(width, 8 * width), nn.Linear(8 * width, width)

    def forward(self, x):
        wide = self.up(x).tanh()  # wide
        return x + self.down(wide)


class Model(nn.Module):
    def __init__(self, recompute=False):
        super().__init__()
        self.layers, self.recompute = nn.ModuleList(Block() for _ in range(8)), recompute

    def forward(self, x):
        for layer in self.layers:
            x = checkpoint(layer, x, use_reentrant=False) if self.recompute else layer(x)
        return x


def train(model, optimizer, x, steps=2):
    for _ in range(steps):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()


@pytest.fixture(scope="module")
def trained():
    """Its model, gradients and optimizer state are older than the capture."""
    model, x = Model(), torch.randn(4096, 32)
    train(model, optimizer := torch.optim.Adam(model.parameters()), x, 1)
    return captured(train, model, optimizer, x, 4)


def test_each_holder_has_its_category_shape_module_and_line(trained):
    memory = trained.memory
    holders = memory.holders
    assert holders["bytes"].sum() == memory.lines["bytes"].sum() == memory.peak_bytes
    assert memory.modules["bytes"].sum() == memory.peak_bytes
    top = memory.lines.iloc[0]
    assert (top["line"], top["category"]) == (line_of(Block, "wide"), "activation")
    wide = holders[(holders["module"] == "layers.3") & (holders["bytes"] == 4 * MIB)].iloc[0]
    assert wide[["shape", "dtype", "op"]].tolist() == ["[4096, 256]", "f32", "aten::tanh"]
    named = holders.dropna(subset="name").set_index("name")["category"]
    assert named["layers.0.up.weight"] == "parameter"
    assert named["layers.0.up.weight.exp_avg"] == "optimizer state"
    assert set(trained.findings["severity"][trained.findings["gain_bytes"] > 0]) == {"info"}


def test_a_gradient_is_at_its_forwards_module_and_an_older_one_is_seen_to_go(trained):
    gradients = trained.memory.allocations.query(
        "category == 'gradient' and module == 'layers.2.up'"
    )
    weights = gradients[gradients["bytes"] == 256 * 32 * 4]
    assert len(weights) == 5
    assert weights["freed"].tolist() == [True] * 4 + [False]
    assert weights["start"].iloc[0] == 0


def test_a_capture_keeps_no_tensor_alive_and_counts_none_from_an_earlier_one():
    with tg.capture(profile=True):
        held = [torch.ones(50 * MIB, dtype=torch.uint8) for _ in range(2)]
    del held[0]
    storage = weakref.ref(held[0].untyped_storage())
    gc.disable()
    try:
        with tg.capture(profile=True) as run:
            held.clear()
            is_gone = storage() is None
            torch.ones(60 * MIB, dtype=torch.uint8)
    finally:
        gc.enable()
    assert is_gone
    assert rise(run) == 10 * MIB


@pytest.mark.slow
def test_a_model_that_is_gone_by_the_end_still_has_parameters():
    def work():
        model = nn.Linear(512, 512)  # made
        with torch.no_grad():
            model(torch.ones(1, 512))

    weight = captured(work).memory.holders.query("line.notna()").iloc[0]
    assert weight[["category", "name", "line"]].tolist() == [
        "parameter",
        "weight",
        line_of(work, "made"),
    ]


@pytest.mark.slow
def test_tensors_of_any_kind_and_broken_objects_do_no_harm():
    class Secretive(torch.Tensor):
        @classmethod
        def __torch_function__(cls, *args, **kwargs):
            raise AssertionError

    class Odd(nn.Module):
        def named_modules(self, *args, **kwargs):
            raise ZeroDivisionError

    kept = [
        torch.eye(3).to_sparse(),
        torch.ones(3, device="meta"),
        torch.ones(3).as_subclass(Secretive),
    ]
    kept += [nn.LazyLinear(3), nn.Linear.__new__(nn.Linear), torch.ones(2, requires_grad=True) * 2]
    assert not any("may be missing" in note for note in captured(torch.ones, 9).notes)
    kept.append(Odd())
    assert any("ZeroDivisionError" in note for note in captured(torch.ones, 9).notes)


def test_kept_outputs_are_a_leak_at_the_line_that_keeps_them():
    def work(model, x, fixed):
        results = []
        with torch.no_grad():
            for _ in range(12):
                scores = model(x)
                results.append(scores.max().item() if fixed else scores[0])  # keeps

    broken, fixed = (captured(work, nn.Linear(8, 512), torch.randn(2048, 8), f) for f in (0, 1))
    finding = assert_cured("memory-growth", broken, fixed)
    assert (finding.severity, finding.line) == ("warning", line_of(work, "keeps"))
    assert broken.verdict.startswith("Memory grows by 4.00 MiB with every step")
    diff = tg.diff(broken, fixed)
    assert diff.holders.loc[0, ["change", "delta_bytes"]].tolist() == ["shrank", -40 * MIB]
    assert "peak_bytes" in diff.totals["name"].tolist()


@pytest.mark.slow
def test_a_running_total_that_keeps_graphs_is_one_finding():
    def work(model, x, fixed):
        total = 0
        for _ in range(8):
            loss = model(x).square().mean()
            total += loss.item() if fixed else loss  # keeps

    broken, fixed = (captured(work, Model(), torch.randn(512, 32), f) for f in (0, 1))
    finding = assert_cured("memory-growth", broken, fixed)
    assert finding.line == line_of(work, "keeps")
    assert "autograd graph" in finding.message
    assert found(broken, "unused-graph") == []


@pytest.mark.slow
def test_a_hook_that_keeps_activations_is_named_and_the_list_of_losses_is_not():
    def hook(module, inputs, output):
        seen.append(output.detach())  # keeps

    def work(model, x):
        losses = []
        for _ in range(5):
            loss = model(x).square().mean()  # made
            loss.backward()
            losses.append(loss.detach())

    seen, x = [], torch.randn(1024, 32)
    models = [nn.Sequential(nn.Linear(32, 256), nn.Linear(256, 1)) for _ in range(2)]
    models[0][0].register_forward_hook(hook)
    models[1][0].register_forward_hook(lambda module, inputs, output: seen.append(output))
    lines = [found(captured(work, model, x), "memory-growth")[0].line for model in models]
    assert lines == [line_of(hook, "keeps"), line_of(work, "made")]


@pytest.mark.slow
def test_a_loop_over_a_sequence_before_one_backward_pass_is_no_leak():
    def work(cell, x):
        state = torch.zeros(256, 128)
        for _ in range(10):
            state = cell(x, state)
        state.sum().backward()

    run = captured(work, nn.GRUCell(128, 128), torch.randn(256, 128))
    assert len(run.memory.steps) == 10
    assert found(run, "memory-growth") == []


@pytest.mark.slow
def test_parameters_inside_a_mapped_file_count_once(tmp_path):
    torch.save(nn.Linear(1024, 1024).state_dict(), tmp_path / "weights.pt")
    model = nn.Linear(1024, 1024, device="meta")
    run = captured(
        lambda: model.load_state_dict(torch.load(tmp_path / "weights.pt", mmap=True), assign=True)
    )
    made = run.memory.holders.query("start > 0 and category == 'parameter'")
    assert rise(run) == pytest.approx(4 * MIB, rel=0.01) == made["bytes"].sum()


@pytest.mark.slow
def test_a_graph_for_no_backward_goes_under_no_grad():
    def work(model, x, with_grad):
        for _ in range(2):
            with torch.set_grad_enabled(with_grad):
                model(x).sum().item()  # call

    x = torch.randn(8192, 32)
    broken, fixed = (captured(work, Model(), x, grad) for grad in (True, False))
    finding = assert_cured("unused-graph", broken, fixed)
    assert (finding.severity, finding.line) == ("warning", line_of(work, "call"))
    frozen = captured(work, Model().requires_grad_(False), x, True)
    assert found(frozen, "unused-graph") == []


@pytest.mark.slow
def test_a_graph_that_outlives_the_capture_may_still_get_its_backward():
    model, x, kept = Model(), torch.randn(8192, 32), []
    (finding,) = found(captured(lambda: kept.append(model(x))), "unused-graph")
    assert finding.severity == "info"


@pytest.mark.slow
def test_a_huge_temporary_goes_in_chunks():
    def work(points, chunks):
        for rows in points.chunk(chunks):
            (rows[:, None] - points).abs_().sum(-1).min()  # huge

    points = torch.randn(640, 64)
    broken, fixed = captured(work, points, 1), captured(work, points, 8)
    (finding,) = found(broken, "huge-temporary")
    assert (finding.severity, finding.line) == ("warning", line_of(work, "huge"))
    assert "(f32[640, 640, 64])" in finding.message
    assert finding.gain_bytes == pytest.approx(rise(broken) - rise(fixed), rel=0.05)
    assert "warning" not in [each.severity for each in found(fixed, "huge-temporary")]


@pytest.mark.slow
def test_checkpointing_the_named_modules_saves_what_was_promised():
    x = torch.randn(8192, 32)
    models = Model(), Model(recompute=True)
    runs = [captured(train, m, torch.optim.SGD(m.parameters()), x) for m in models]
    assert "8 modules `layers.*`" in assert_cured("checkpoint-activations", *runs).message


@pytest.mark.slow
def test_a_flat_sequence_is_checkpointed_in_segments():
    model = nn.Sequential(*(each for _ in range(18) for each in (nn.Linear(64, 64), nn.Tanh())))
    x, optimizer = torch.randn(16384, 64), torch.optim.SGD(model.parameters())
    broken = captured(train, model, optimizer, x, 1)
    (finding,) = found(broken, "checkpoint-activations")
    assert "checkpoint_sequential(layers, 4," in finding.advice
    fixed = captured(
        train, lambda x: checkpoint_sequential(model, 4, x, use_reentrant=False), optimizer, x, 1
    )
    assert finding.gain_bytes == pytest.approx(rise(broken) - rise(fixed), rel=0.25)


def test_running_out_of_memory_is_an_error_at_its_line():
    def work():
        with pytest.raises(RuntimeError, match="allocate"):
            torch.empty(2**24, 2**24)  # fails

    run = captured(work)
    assert run.findings.loc[0, ["rule", "line"]].tolist() == [
        "out-of-memory",
        line_of(work, "fails"),
    ]
    with pytest.raises(AssertionError, match="ran out of memory"):
        tg.check(run, max_peak_mib=10**6)


def test_a_run_is_saved_with_its_memory_and_checked_against_a_peak(trained, tmp_path, capsys):
    folder, peak = trained.save(tmp_path / "run"), trained.memory.peak_bytes / MIB
    assert tg.load(folder).memory.holders.equals(trained.memory.holders)
    assert main(["check", str(folder), "--max-peak-mib", str(peak), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["totals"] == {"peak_bytes": peak * MIB}
    with pytest.raises(AssertionError, match=rf"the peak is .*:{line_of(Block, 'wide')}"):
        tg.check(trained, max_peak_mib=peak - 0.001)


def test_a_line_that_was_only_guessed_is_not_given_to_an_allocation(trained):
    (log,) = trained.logs
    guessed = replace(
        log, moves=log.moves.assign(cause=log.moves["cause"].mask(log.moves["path"] >= 0, "replay"))
    )
    memory = tg.Run(trained.trace, trained.profile, logs=[guessed]).memory
    assert memory.peak_bytes == trained.memory.peak_bytes
    assert line_of(Block, "wide") not in memory.lines["line"].dropna().tolist()


def test_a_run_takes_a_snapshot(tmp_path, recorded):
    gpu = allocator.train(allocator.Allocator(), keep=True)
    run = tg.Run(trace=recorded("provenance"), memory=tg.load(gpu.dump()))
    assert found(tg.load(run.save(tmp_path / "run")), "memory-growth")
    assert "peak 75.0 MiB" in str(tg.Run(memory=run.snapshot))
    tg.check(run.snapshot, max_peak_mib=75)
    empty = tg.load(pickle.dumps(gpu.snapshot() | {"device_traces": []}))
    with pytest.raises(tg.FormatError, match="the peak is not known"):
        tg.check(empty, max_peak_mib=75)


def test_a_devices_profile_counts_what_was_held_before_it():
    def event(time, address, size, total, device=1):
        args = {"Device Type": device, "Device Id": device - 1, "Addr": address, "Bytes": size}
        args |= {"Total Allocated": total, "Total Reserved": 9000}
        return {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": time, "args": args}

    events = [event(2, 512, 1024, 6144), event(3, 9216, -2048, 4096), event(4, 2048, 512, 4608)]
    events += [event(5, 64, 99_000, 99_000, 0), event(6, 128, -7000, 92_000, 0)]
    memory = tg.Run(profile=tg.load(chrome.text([chrome.span("aten::mm", 1, 9), *events]))).memory
    figures = memory.heaps.set_index("device")[["before_bytes", "peak_bytes", "final_bytes"]]
    assert figures.loc["cuda:0"].tolist() == [5120, 6144, 4608]
    assert figures.loc["cpu"].tolist() == [0, 99_000, 99_000]
    assert memory.peak_bytes == memory.holders["bytes"].sum() == 6144
    assert "recorded without traceglass" in memory.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("dynamic", [False, True])
def test_inductors_buffers_reach_their_lines_and_modules_also_in_a_later_capture(dynamic):
    model, x = Model(), torch.randn(1000, 32)
    del model.layers[2:]
    compiled, optimizer = torch.compile(model, dynamic=dynamic), torch.optim.SGD(model.parameters())
    for fresh in (True, False):
        holders = captured(train, compiled, optimizer, x, fresh=fresh).memory.holders
        wide = holders[(holders["bytes"] == 1000 * 256 * 4) & (holders["category"] == "activation")]
        assert set(wide["line"]) == {line_of(Block, "wide")}
        assert set(wide["module"]) == {"layers.0.up", "layers.1.up"}
        assert wide["shape"].str.endswith(", 256]").all()


@pytest.mark.slow
def test_gpt2_saves_what_checkpointing_promises():
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(n_layer=6, n_embd=128, n_head=4, vocab_size=4096, use_cache=False)
    model, tokens = GPT2LMHeadModel(config).train(), torch.randint(4096, (4, 256))

    def work():
        model(input_ids=tokens, labels=tokens).loss.backward()
        model.zero_grad()

    broken = captured(work)
    model.gradient_checkpointing_enable()
    finding = assert_cured("checkpoint-activations", broken, captured(work))
    assert "`transformer.h.*`" in finding.message


def test_what_an_earlier_run_kept_is_said_to_be_in_the_next_peak():
    x, history = torch.ones(4, 1024, 1024), []
    steps = 8 + captured(x.sin).memory.peak_bytes // x.nbytes  # More than other tests left.

    def cell(keep):
        history.clear()
        for _ in range(steps):
            history.append(keep(x.sin()))

    leaky, first, second = (captured(cell, keep) for keep in (torch.detach, torch.sum, torch.sum))
    assert first.memory.peak_bytes > second.memory.peak_bytes + 100 * MIB
    assert leaky.memory.notes == second.memory.notes == []
    (note,) = first.memory.notes
    assert f"Without them it is {size(second.memory.peak_bytes)}." in note
    for diff in (tg.diff(leaky, first), tg.diff(leaky.memory, first.memory)):
        assert note.replace("peak", "peak on the after side") in diff.notes
