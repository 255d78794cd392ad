"""Paths as a user gives them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. That of an unknown user stays, as in a shell; pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
