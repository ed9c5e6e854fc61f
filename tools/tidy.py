"""Runs clang-tidy on the given sources, those of one folder and one command as a single unit.

Its checks walk all of MLIR's headers once for each unit, which takes ten times as long as a typical
file. The price is that two files of a folder cannot define the same private name.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build").resolve()
UNITS = BUILD / "tidy"


def read_commands() -> dict[Path, str]:
    """The flags of each source. One that is compiled twice has those of its first target."""
    commands: dict[Path, str] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        members = [Path(entry["file"])]
        if members[0].parent.name == "Unity":
            members = [*map(Path, re.findall(r'#include "(.*)"', members[0].read_text()))]
        for member in members:
            commands.setdefault(member, re.sub(r" -o \S+ -c .*", "", entry["command"]))
    return commands


def write_units(sources: set[Path]) -> list[Path]:
    """Also writes their compilation database. The largest come first."""
    groups: dict[tuple[Path, str, str], list[Path]] = defaultdict(list)
    commands = read_commands()
    for source in sorted(sources):
        if source not in commands:
            raise SystemExit(f"{source} is not part of the build")
        # Each program has a `main` of its own.
        is_program = re.search(r"^int main\(", source.read_text(), re.MULTILINE)
        place = source if is_program else source.parent
        groups[place, source.suffix, commands[source]].append(source)

    UNITS.mkdir(exist_ok=True)
    entries: list[dict[str, str]] = []
    for (_, suffix, command), members in sorted(groups.items(), key=lambda g: -len(g[1])):
        unit = UNITS / f"unit{len(entries)}{suffix}"
        unit.write_text("".join(f'#include "{member}" // NOLINT\n' for member in members))
        compile_unit = f"{command} -c {unit.relative_to(BUILD)}"
        entries.append({"directory": str(BUILD), "command": compile_unit, "file": str(unit)})
    (UNITS / "compile_commands.json").write_text(json.dumps(entries))
    return [Path(entry["file"]) for entry in entries]


def check(unit: Path) -> int:
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", "-p", str(UNITS), str(unit)]
    return subprocess.run(command, check=False).returncode


def main() -> None:
    units = write_units({Path(name).resolve() for name in sys.argv[1:]})
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(any(list(pool.map(check, units))))


if __name__ == "__main__":
    main()
