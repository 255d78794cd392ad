"""What to do about something that Dynamo cannot trace, whether it broke the graph or raised."""

import re

_HINT = re.compile(r"^ *Hint: (.*)", re.MULTILINE)
_UNHELPFUL = re.compile(
    r"report an issue|file an issue|earlier graph break|is fundamental|TORCH_LOGS|trace rules"
)
_DISABLE = (
    "If it has to stay, move it out of the compiled function, or to the function's start or end, "
    "where a break splits nothing."
)
_ASKED_FOR = "This break was asked for. Remove the `torch._dynamo.graph_break()` call."
# A pattern over torch's message, and the advice. The first that matches holds.
_ADVICE = [
    (re.compile(pattern, re.IGNORECASE), advice)
    for pattern, advice in (
        (
            r"data-dependent (branching|jump)|generic_jump|dynamic control flow",
            "The branch depends on a tensor's value. Compute both sides and choose with "
            "`torch.where(condition, a, b)`, or use `torch.cond` if a side is costly.",
        ),
        (
            r"could not guard on data-dependent",
            "A size or branch depends on a tensor's value. State what always holds with "
            "`torch._check(...)` before this line, or choose with `torch.cond`.",
        ),
        (
            r"Tensor\.(item|tolist)|_local_scalar_dense",
            "Keep the value as a tensor: drop `.item()` or `.tolist()`, and choose with "
            "`torch.where` if it feeds an `if`. If a Python number is needed, set "
            "`torch._dynamo.config.capture_scalar_outputs = True`.",
        ),
        (
            r"dynamic shape operator",
            "The result's size depends on the data. Keep the size fixed with a mask and "
            "`torch.where`, or set `torch._dynamo.config.capture_dynamic_output_shape_ops = True`.",
        ),
        (
            r"builtin(?: operator `|: )print",
            "Remove the `print`, or let it run after the graph with "
            "`torch._dynamo.config.reorderable_logging_functions.add(print)`.",
        ),
        (
            r"logging\.Logger|Logger not supported",
            "Log outside the compiled function, or put the call under "
            "`if not torch.compiler.is_compiling():`. In a library, avoid what it warns about.",
        ),
        (
            r"_dynamo\.graph_break|function graph_break",
            _ASKED_FOR,
        ),
        (
            r"Tensor\.backward",
            "Return the loss, and call `.backward()` outside the compiled function. The backward "
            "pass is compiled all the same.",
        ),
        (
            r"(compiler|_dynamo)\.disable",
            "The callee is marked with `torch.compiler.disable`. If that is meant, nothing is "
            "wrong; otherwise remove the mark.",
        ),
        (
            r"torch[/\\.]optim[/\\.]lr_scheduler",
            "A learning-rate scheduler wraps `step`, which Dynamo compiles as a graph of its own. "
            "Optimizers break here in any case, and there is nothing of yours to remove.",
        ),
        (
            r"marked as skipped|skip function|in skipfiles",
            "Dynamo does not trace this callee. Call it outside the compiled function and pass "
            "the result in, or wrap it with `torch.library.custom_op` if it works on tensors.",
        ),
    )
]


def untraceable(text: str, hints: str | None = None) -> str | None:
    """Ours if we know the case, else the first of torch's hints that a user can act on."""
    described = _HINT.sub("", text)  # A hint may name what is not the cause.
    for pattern, advice in _ADVICE:
        if pattern.search(described):
            return advice
    offered = [*(hints or "").splitlines(), *_HINT.findall(text)]
    return next((hint for hint in offered if hint and not _UNHELPFUL.search(hint)), None)


def for_break(text: str, hints: str | None = None, code: str | None = None) -> str:
    found = untraceable(text, hints)
    if found == _ASKED_FOR and code and "graph_break" not in code:
        return (
            "Torch or a library asks for this break inside what this line calls, as optimizers "
            "do. There is nothing of yours to remove."
        )
    return found or f"Rewrite this line with tensor operations. {_DISABLE}"
