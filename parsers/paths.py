"""Paths of Python files: how they read, and which of them are the user's."""

import re
from functools import lru_cache

_INSTALL_PREFIX = re.compile(r".*(?:#link-tree/|(?:site|dist)-packages/|-seed-nspid[^/]*/)")
# Model libraries such as transformers are left out on purpose: their lines are the model.
_FRAMEWORK = re.compile(
    r"^(?:torch|functorch|triton|sympy|traceglass|IPython|ipykernel|tornado|traitlets|marimo"
    r"|_pytest|pytest|pluggy|nest_asyncio2?|ipykernel_launcher)(?:/|\.py$)"
    r"|/torch/(?:_\w+|nn|fx|autograd|export|distributed|utils|optim|compiler|testing|amp|cuda)/"
    r"|/torch/(?:_\w+|functional|overrides|library)\.py$"
    r"|/(?:__editable__\.[^/]+|src)/traceglass/"
    r"|/lib(?:64)?/python3[.\d]*t?/|/Python3\d*/Lib/|^<frozen "
)
TRACEBACK_FRAME = re.compile(
    r'^ *File "(.+)", line (\d{1,15}), in (.+)(?:\n {4}(?! *File ")(.*))?', re.MULTILINE
)
PRINTED_FRAME = re.compile(r"File: (.+?):(\d{1,15})(?: in (.+?))?, code: ?(.*)")
# The most characters of a user's file that a result keeps.
LARGEST_SOURCE = 1 << 20


@lru_cache(maxsize=4096)
def shorten(path: str) -> str:
    """The path without what says only where a package was installed."""
    slashed = path.replace("\\", "/")
    match = _INSTALL_PREFIX.match(slashed)
    return slashed[match.end() :] if match else path


@lru_cache(maxsize=4096)
def is_framework(path: str) -> bool:
    """Whether the file is torch's, Python's or the notebook machinery's."""
    return _FRAMEWORK.search(shorten(path).replace("\\", "/")) is not None


def is_installed(path: str) -> bool:
    """Whether the file is a package's, which its user would not edit."""
    return re.search(r"[/\\](?:site|dist)-packages[/\\]", path) is not None
