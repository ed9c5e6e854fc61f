"""Checks and times the CUDA back end on this machine's GPUs, from an unpacked bundle."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PARTS = ["reference", "kernels", "sanitizer", "bench"]
SUITES = {
    "reference": ["reference", "harmonic_reference", "kfac_reference"],
    "kernels": [
        "cuda_kernels",
        "cuda_runtime",
        "elementwise",
        "kfac",
        "kfac_ops",
        "losses",
        "trainer",
        "updates",
    ],
}
SANITIZERS = ["memcheck", "racecheck", "synccheck"]
PROBE = """
import sphere
graph = "func.func @f(%x: tensor<1xf32>) -> tensor<1xf32> { return %x : tensor<1xf32> }"
try:
    print(sphere.compile(graph, target="cuda").explain().splitlines()[0])
except sphere.Error as error:
    raise SystemExit(error)
"""

Outcome = tuple[bool, str]


def run(*command: str | Path) -> Outcome:
    """In the bundle, with its own packages and library. Returns the output too."""
    paths = [ROOT / "python", ROOT / "packages", ROOT / "tools" / "gpu_check"]
    libraries = [os.environ.get("LD_LIBRARY_PATH"), str(ROOT / "build" / "lib")]
    settings = {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "SPHERE_BUILD_DIR": str(ROOT / "build"),
        "SPHERE_LIBRARY": str(ROOT / "build" / "lib" / "libsphere.so"),
        "SPHERE_REFERENCE": str(ROOT / "reference"),
        "SPHERE_TEST_GPU": "1",
    }
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=os.environ | settings,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return done.returncode == 0, done.stdout.strip()


def run_tests(names: list[str], selection: str, *launcher: str) -> Outcome:
    files = [f"test/python/test_{name}.py" for name in names]
    options = ["-q", "--tb=short", "--disable-warnings", "--maxfail=20", "-k", selection]
    passed, output = run(*launcher, sys.executable, "-m", "pytest", *options, *files)
    if not passed:
        print(output, flush=True)
    return passed, " ".join(output.splitlines()[-2 if launcher else -1 :])


def run_part(part: str, selection: str, graphs: list[Path]) -> Iterator[tuple[str, Outcome]]:
    if part in SUITES:
        yield part, run_tests(SUITES[part], selection)
    elif part == "bench":
        passed, table = run(sys.executable, ROOT / "tools" / "gpu_check" / "timings.py", *graphs)
        yield part, (passed, "\n" + table)
    elif tool := shutil.which(
        "compute-sanitizer", path=os.environ["PATH"] + ":/usr/local/cuda/bin"
    ):
        for name in SANITIZERS:
            launcher = [tool, "--tool", name, "--error-exitcode", "1", "--report-api-errors", "no"]
            yield name, run_tests(["cuda_kernels"], f"{selection} and not random", *launcher)
    else:
        yield part, (False, "not run: compute-sanitizer is not on the PATH")


def main() -> int:
    parser = argparse.ArgumentParser("gpu-check.pyz", description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all")
    parser.add_argument("-k", default="cuda", help="only the tests that match, as in pytest")
    parser.add_argument("graphs", nargs="*", type=Path, help="to time instead of the benchmarks")
    arguments = parser.parse_args()
    graphs = [path.resolve() for path in arguments.graphs] or sorted(ROOT.glob("bench/*/*.mlir"))

    works, target = run(sys.executable, "-c", PROBE)
    outcomes = [("device", (works, target))]
    for part in (arguments.part or PARTS) if works else []:
        print(f"running {part}", flush=True)
        outcomes += run_part(part, f"cuda and ({arguments.k})", graphs)
    print("\nReport")
    for name, (passed, text) in outcomes:
        print(f"{name:10} {'ok' if passed else 'FAILED':7} {text}")
    return 0 if all(passed for _, (passed, _) in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
