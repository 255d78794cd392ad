"""`--latest`: of a folder that several runs have written to, the newest run."""

from collections.abc import Sequence
from pathlib import Path

from traceglass.parsers import Source


def newest_run(files: Sequence[Path]) -> list[Path]:
    """The newest file and, if its name gives a rank, the other ranks' files of the same job.

    An earlier job may have had more ranks. Its files are nearer in time to the previous file of
    that rank than to the newest.
    """
    times = {file: file.stat(follow_symlinks=file.exists()).st_mtime_ns for file in files}
    by_rank: dict[int | None, list[Path]] = {}
    for file in sorted(files, key=lambda file: (times[file], file), reverse=True):
        by_rank.setdefault(Source(file).rank, []).append(file)
    rank, (newest, *earlier) = next(iter(by_rank.items()))
    if rank is None:
        return [newest]
    since = (times[newest] + times[earlier[0]]) // 2 if earlier else 0
    latest = (own[0] for each, own in by_rank.items() if each is not None)
    return sorted(file for file in latest if times[file] >= since)
