import os
import subprocess
from pathlib import Path

import lit.formats

build = Path(lit_config.params["build"])
llvm = Path(lit_config.params["llvm"])

config.name = "sphere"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["formats"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(build / "test" / "lit")
config.environment["SPHERE_CACHE_DIR"] = ""
config.environment["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "")
# conda-forge keeps FileCheck in libexec.
folders = [build / "bin", llvm, llvm.parent / "libexec" / "llvm", config.environment["PATH"]]
config.environment["PATH"] = os.pathsep.join(map(str, folders))
# With conda-forge's toolchain, the libraries of mlir-opt are not installed.
if subprocess.getstatusoutput(f"'{llvm}/mlir-opt' --version")[0] == 0:
    config.available_features.add("mlir-opt")
