"""Runs clang-tidy on the C++ files whose zero-separated paths come on standard input.

Nearly all of clang-tidy's time goes into library headers. So the files of one target are checked together, as one
translation unit, which needs the names in their anonymous namespaces to differ.
"""
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Target(NamedTuple):
    name: str
    flags: tuple[str, ...]


def targets_by_source(build: Path) -> dict[Path, Target]:
    targets = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        name = Path(words[output + 1].partition(".dir/")[0]).name
        targets[Path(entry["file"])] = Target(name, tuple(words[1:output]))
    return targets


def checked_through(path: Path, sources: dict[Path, Target]) -> Path:
    """A header is checked through its own source file or, lacking one, through the nearest."""
    if (own := path.with_suffix(".cpp")) in sources:
        return own
    return max(sources, key=lambda source: len(os.path.commonpath([source, path])))


def tidy(build: Path, target: Target, files: set[Path]) -> bool:
    unit = build / "tidy" / f"{target.name}.cpp"
    unit.parent.mkdir(exist_ok=True)
    unit.write_text("".join(f'#include "{file}"\n' for file in sorted(files)))
    ours = f"^{re.escape(str(Path.cwd()))}/"
    result = subprocess.run(
        ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy", f"--header-filter={ours}", unit, "--", *target.flags],
        capture_output=True, text=True)
    print(f"clang-tidy {unit.stem}: {len(files)} files\n{result.stdout}", end="", flush=True)
    if result.returncode != 0:
        print(result.stderr, file=sys.stderr)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    sources = {path: target for path, target in targets_by_source(build).items() if build not in path.parents}
    units: dict[Target, set[Path]] = defaultdict(set)
    for name in sys.stdin.read().split("\0"):
        if name.endswith((".cpp", ".hpp")):
            path = Path(name).resolve()
            units[sources[checked_through(path, sources)]].add(path)

    largest_first = sorted(units.items(), key=lambda unit: -len(unit[1]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(lambda unit: tidy(build, *unit), largest_first))) else 1


if __name__ == "__main__":
    sys.exit(main())
