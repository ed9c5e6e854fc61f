"""Runs the PyTorch layers and the back end on the GPU, and holds them to the same on the CPU."""

import importlib.util

from sphere._gpu_check.records import SKIPPED, record


def main() -> None:
    if not importlib.util.find_spec("torch"):
        return record("PyTorch", SKIPPED, "it is not installed")
    from sphere._gpu_check.layer_checks import check_all

    check_all()


if __name__ == "__main__":
    main()
