"""Python runs this when a child of a process that called `sphere.torch.install()` starts.

Most children never import the packages that sphere stands in for, so this only waits for that.
"""

import importlib.machinery
import importlib.util
import os
import sys

_PACKAGES = ("torch_harmonics", "s2cnn", "disco_helpers", "attention_helpers")


class _Trigger:
    installs_sphere = True

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        # A child may be the Python of another environment, which has no sphere.
        if name not in _PACKAGES or not importlib.util.find_spec("sphere"):
            return None
        importlib.import_module("sphere.torch").install()
        return sys.modules[name].__spec__


def _run_the_hidden_sitecustomize() -> None:
    later = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
    spec = importlib.machinery.PathFinder.find_spec(__name__, later)
    if spec and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Trigger())
    _run_the_hidden_sitecustomize()
