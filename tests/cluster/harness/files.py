"""Looks at directories that the product may be changing at the same time."""

import contextlib
import os
from pathlib import Path


def paths_under(top: Path) -> list[Path]:
    return [Path(parent, name) for parent, folders, names in os.walk(top) for name in folders + names]


def files_holding(top: Path, text: str) -> list[Path]:
    found = []
    for path in paths_under(top):
        with contextlib.suppress(FileNotFoundError):
            if path.is_file() and text.encode() in path.read_bytes():
                found.append(path)
    return found


def bytes_under(top: Path) -> int:
    total = 0
    for path in paths_under(top):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size if path.is_file() else 0
    return total


def fingerprint(top: Path) -> dict[Path, tuple]:
    """Changes when anything in a quiet directory is added, removed, written or given another mode."""
    stats = {path: path.lstat() for path in [top, *paths_under(top)]}
    return {path: (stat.st_mode, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}
