"""Compiled functions that are only a library's decorator, as on every model of transformers.

Their own name and line say nothing of the model, nor of the user's code.
"""

import re

from traceglass.parsers.paths import is_installed
from traceglass.parsers.torch_trace.frames import Place
from traceglass.parsers.torch_trace.log import Compile, TraceLog

_NAME = re.compile(r"_*(?:wrap\w*|inner|decorate\w*|\w+_wrapper)")
_RECEIVER = re.compile(
    r"source=L\['(?:self'\]|args'\]\[0\]), accessed_by=[^\n]*?type=<class '[^'\n]*\.(\w+)'>"
)


def is_wrapper(place: Place) -> bool:
    name = _NAME.fullmatch(place.function or "")
    return bool(name) and not place.framework and is_installed(place.path or "")


def wrapped_class(log: TraceLog, compile: Compile) -> str | None:
    """That of the object whose method it wraps, if the guards give it."""
    for record in compile.records:
        if record.kind == "dynamo_cpp_guards_str" and (match := _RECEIVER.search(log.text(record))):
            return None if match[1] == "Tensor" else match[1]
    return None
