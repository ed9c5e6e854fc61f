"""Adds a whole model, all benchmark graphs and the test suites to the parts of `sphere-gpu-check`.

It runs from an unpacked bundle, with the bundle's own packages and library.
"""

import argparse
import os
import sys
from pathlib import Path

from sphere._gpu_check.runner import Part, list_parts, make_parser, run_module, run_parts

ROOT = Path(__file__).resolve().parents[2]
PARTS = ["smoke", "torch", "bench", "model", "graphs", "reference", "kernels", "sanitizer"]
SUITES = {
    "reference": ["reference", "attention_reference", "harmonic_reference", "kfac_reference"],
    "kernels": [
        "attention",
        "cuda_kernels",
        "cuda_products",
        "cuda_runtime",
        "elementwise",
        "kfac",
        "kfac_ops",
        "losses",
        "narrow_types",
        "ring_grids",
        "trainer",
        "updates",
    ],
}
SANITIZERS = ["memcheck", "racecheck", "synccheck"]


def list_long_parts(arguments: argparse.Namespace) -> list[Part]:
    def run_suite(name: str, selection: str = "cuda", sanitizer: str = "") -> list[str]:
        return run_module("suite", arguments, name, f"{selection} and ({arguments.k})", sanitizer)

    graphs = [str(path) for path in sorted(ROOT.glob("bench/graphs/*.mlir"))]
    timed = [
        Part("graphs", 0.12, [run_module("sphere._gpu_check.bench", arguments, *graphs)], True)
    ]
    sanitized = [run_suite("cuda_kernels", "not random", name) for name in SANITIZERS]
    return [
        Part("model", 0.15, [run_module("model", arguments)], True),
        # Those graphs have only their full size.
        *([] if arguments.small or arguments.graphs else timed),
        *(Part(part, 0.12, list(map(run_suite, names)), True) for part, names in SUITES.items()),
        Part("sanitizer", 0.05, sanitized, True),
    ]


def main() -> int:
    parser = make_parser("gpu-check.pyz", PARTS)
    parser.add_argument("-k", default="cuda", help="only the tests that match, as in pytest")
    arguments = parser.parse_args()
    os.environ |= {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "SPHERE_BUILD_DIR": str(ROOT / "build"),
        "SPHERE_REFERENCE": str(ROOT / "reference"),
        "SPHERE_TEST_GPU": "1",
    }
    return run_parts([*list_parts(arguments), *list_long_parts(arguments)], arguments)


if __name__ == "__main__":
    sys.exit(main())
