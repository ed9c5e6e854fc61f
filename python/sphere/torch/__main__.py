"""Runs a script or a module with sphere's layers in the place of torch-harmonics' and s2cnn's."""

import argparse
import atexit
import importlib.util
import os
import runpy
import sys

import torch

from sphere.torch._install import Installation, install
from sphere.torch._install.report import Verdict


def _parse_arguments() -> tuple[argparse.ArgumentParser, argparse.Namespace]:
    parser = argparse.ArgumentParser(
        prog="python -m sphere.torch",
        usage="%(prog)s [--as VERSION] [--report] (SCRIPT | -m MODULE) [ARGUMENT ...]",
        description=__doc__,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--as",
        dest="version",
        help="follow the rules of this release of torch-harmonics, and not of the installed one",
    )
    parser.add_argument(
        "--report",
        action="store_true",
        help="at the end, say which spherical layers of the program's models were sphere's",
    )
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module by its name"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.command:
        parser.error("expected a script, or -m and a module")
    if not options.is_module and not os.path.exists(options.command[0]):
        parser.error(f"the script {options.command[0]!r} does not exist")
    return parser, options


def _report_at_exit(installation: Installation) -> None:
    """Watches the layers as models adopt them, since the models are gone by the end."""
    judge = installation._judge
    layers: dict[Verdict, list[str]] = {}

    def note(owner: torch.nn.Module, name: str, layer: torch.nn.Module | None) -> None:
        verdict = None if layer is None else judge.judge(layer)
        if verdict and not type(owner).__module__.startswith("sphere.torch."):
            names, place = layers.setdefault(verdict, []), f"{type(owner).__name__}.{name}"
            names += [place] * (place not in names)

    def report() -> None:
        print(f"sphere stood in for torch-harmonics {installation.version}", file=sys.stderr)
        print(judge.write(layers), file=sys.stderr)

    torch.nn.modules.module.register_module_module_registration_hook(note)
    atexit.register(report)


def main() -> None:
    parser, options = _parse_arguments()
    target = options.command[0]
    sys.argv = options.command
    # `python -m` has put the current folder first, where `python SCRIPT` puts the script's.
    if not options.is_module and not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    try:
        installation = install(options.version)
    except ValueError as error:
        parser.error(str(error))
    if options.report:
        _report_at_exit(installation)
    if not options.is_module:
        runpy.run_path(os.path.abspath(target), run_name="__main__")
    elif importlib.util.find_spec(target.partition(".")[0]):
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        parser.error(f"the module {target!r} does not exist")


if __name__ == "__main__":
    main()
