"""Runs the examples of a page of the manual, and compares what they print with what it shows.

CONTRIBUTING.md says how a page marks its examples. As a script, this rewrites the output that the
given pages show wherever it is no longer true.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import tempfile
import traceback
import warnings
from dataclasses import dataclass
from pathlib import Path

import pytest

from conftest import BUILD, ROOT, STAND_INS

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"(?:`(?P<file>[\w.]+\.(?:mlir|py|c|cpp|f90))`:\n\n)?^```(?P<language>\w*)\n(?P<body>.*?)^```\n",
    re.DOTALL | re.MULTILINE,
)
COMMAND = re.compile(r"^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.MULTILINE)
NUMBER = r"(?<![\w.%])-?\d+(?:\.\d*)?(?:e[-+]\d+)?"
# Times, and what the compiler chooses by the processor and the number of its cores.
VARYING = re.compile(
    r"[\d.]+ (?:ms|µs|s|CPU seconds)\b|[\w-]+, \d+-bit vectors, threads \d+|LLVM [\d.]+"
    r"|tiles of [\dx]+|\d+ work items?|[\d.]+ [kMG]?B of scratch|scratch \d+ x [\d.]+ [kMG]?B"
    r"|[\d.]+ [kMG]?B moved|tables [\d.]+ [kMG]?B|(?<=, )[\d.]+ [kMG]?B$"
    r"|peak memory: [\d.]+ [kMG]?B|schedule <[^>]*>"
)
ROUNDING_NOISE = 5e-6
# A reader's commands, as they must be started on a machine for tests.
SHELL_FUNCTIONS = """
mpirun() { "$ROOT/tools/mpirun-here.sh" "$@"; }
make() { MAKEFLAGS= command make -s -C "$ROOT" -o build "$@"; }
cc() { clang-22 "$@"; }
c++() { clang-22 --driver-mode=g++ "$@"; }
"""


@dataclass(frozen=True)
class Example:
    code: str
    is_python: bool
    shown: str
    # Where `shown` starts in the page.
    offset: int


def list_pages(with_torch):
    """The pages with examples that do or do not need PyTorch, which has its own environment."""
    return [
        page
        for page in PAGES
        if re.search(r"^```(console|python)", page.read_text(), re.MULTILINE)
        and ("\nimport torch\n" in page.read_text()) == with_torch
    ]


def name_page(page):
    return str(page.relative_to(ROOT).with_suffix("")).removeprefix("docs/")


def list_blocks(page):
    return list(BLOCK.finditer(page.read_text()))


def _is_close(shown, printed):
    """Whole numbers must be equal. Others may differ in their last digit, or both be noise."""
    a, b = float(shown), float(printed)
    digits, _, exponent = shown.partition("e")
    if "." not in shown + printed and not exponent:
        return a == b
    last_digit = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
    tolerance = max(1.01 * last_digit if "." in digits else 0, 1e-4 * abs(a))
    return abs(a - b) <= tolerance or max(abs(a), abs(b)) < ROUNDING_NOISE


def _line_matches(shown, printed):
    shown, printed = (" ".join(VARYING.sub("*", line).split()) for line in (shown, printed))
    pieces = re.split(rf"(\.\.\.|{NUMBER})", shown)
    pattern = "".join(
        re.escape(piece) if i % 2 == 0 else ".*?" if piece == "..." else f"({NUMBER})"
        for i, piece in enumerate(pieces)
    )
    found = re.fullmatch(pattern, printed)
    numbers = [piece for piece in pieces[1::2] if piece != "..."]
    return bool(found) and all(map(_is_close, numbers, found.groups()))


def matches(shown, printed):
    """In `shown`, a line of `...` stands for any lines, and `...` within a line for any text."""
    lines = printed.strip().splitlines()
    ends = {0}
    for line in shown.strip().splitlines():
        if line.strip() == "...":
            ends = set(range(min(ends, default=len(lines) + 1), len(lines) + 1))
        else:
            ends = {i + 1 for i in ends if i < len(lines) and _line_matches(line, lines[i])}
    return len(lines) in ends


def _run_command(example):
    environment = {
        "SPHERE_GEOID": "/usr/share/proj/egm96_15.gtx",
        **os.environ,
        "ROOT": str(ROOT),
        "PYTEST_ADDOPTS": "",
        # Where a container forbids this way of copying, Open MPI prints a line for each message.
        "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
        "PATH": f"{Path(sys.executable).parent}:{BUILD / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "python"),
        "CPATH": os.environ.get("CMAKE_PREFIX_PATH", "/usr") + "/include",
    }
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", SHELL_FUNCTIONS + example.code],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    is_silent_failure = done.returncode and "error" not in done.stdout
    return done.stdout + (f"exit status {done.returncode}\n" if is_silent_failure else "")


def _run_python(example, namespace):
    """Warnings and an exception appear as the last line of what Python prints for them."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda text, kind, *_: print(f"{kind.__name__}: {text}")
        try:
            exec(compile(example.code, "example.py", "exec"), namespace)
        except Exception as error:
            print("".join(traceback.format_exception_only(error)), end="")
    return printed.getvalue()


def _skip_without_needs(code):
    for path in re.findall(r"/usr/share/[\w./-]+", code):
        if not Path(path).exists():
            pytest.skip(f"the page reads {path}")
    if "mlir-opt" in code and subprocess.getstatusoutput("mlir-opt --version")[0]:
        pytest.skip("conda-forge's toolchain has no working mlir-opt")
    if "gfortran" in code and subprocess.getstatusoutput("gfortran --version")[0]:
        pytest.skip("the page needs gfortran")
    if "cuda" in code and not STAND_INS.is_dir():
        pytest.skip("the stand-ins for CUDA need its toolkit")


def _list_examples(block, following):
    if block["language"] == "console":
        return [
            Example(m["command"], False, m["shown"], block.start("body") + m.start("shown"))
            for m in COMMAND.finditer(block["body"])
        ]
    if block["language"] != "python":
        return []
    if following and following["language"] == "text":
        return [Example(block["body"], True, following["body"], following.start("body"))]
    return [Example(block["body"], True, "", block.end())]


def find_wrong_outputs(page):
    """Follows the page in the current folder. Gives each example that printed something else."""
    for name in ("api", "examples", "test"):
        Path(name).symlink_to(ROOT / name)
    Path("build").symlink_to(BUILD)
    blocks, namespace = list_blocks(page), {"__name__": "__main__"}
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block["file"]:
            Path(block["file"]).write_text(block["body"])
            continue
        for example in _list_examples(block, following):
            _skip_without_needs(example.code)
            printed = (
                _run_python(example, namespace) if example.is_python else _run_command(example)
            )
            printed = printed.replace(f"{Path.cwd()}/", "")
            if not matches(example.shown, printed):
                yield example, printed


def check_page(page):
    wrong = [
        f"{example.code}\nThe page shows:\n{example.shown}\nIt printed:\n{printed}"
        for example, printed in find_wrong_outputs(page)
    ]
    assert not wrong, "\n".join(wrong)


def update_page(page):
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        wrong = list(find_wrong_outputs(page))
        os.chdir(ROOT)
    for example, printed in reversed(wrong):
        start, end = example.offset, example.offset + len(example.shown)
        printed = "".join(f"{line.rstrip()}\n" for line in printed.rstrip().splitlines())
        if example.is_python and text[start - len("```text\n") : start] != "```text\n":
            printed = f"\n```text\n{printed}```\n"
        text = text[:start] + printed + text[end:]
        print(f"{page.name}, after {example.code.splitlines()[-1]}\n{printed}")
    page.write_text(text)


if __name__ == "__main__":
    for path in [Path(argument).resolve() for argument in sys.argv[1:]]:
        update_page(path)
