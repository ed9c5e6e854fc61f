"""The lint of the layers finds what it is meant to."""

import subprocess
import sys

import pytest

from conftest import ROOT


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("dialect/A.cpp", '#include "passes/Passes.h"', "dialect/ must not include from passes/"),
        ("runtime/A.h", '#include "llvm/ADT/StringRef.h"', "runtime/ must not include from llvm/"),
        ("passes/memory/A.cpp", "isa<KernelOp,\n  BlurOp>(op)", "must not test for BlurOp"),
        ("passes/simplify/A.cpp", '#include "dialect/A.h"\nisa<BlurOp>(op)', ""),
    ],
)
def test_faults_are_named(tmp_path, name, text, message):
    files = {"dialect/Ops.td": 'def Sphere_BlurOp : Sphere_PrimitiveOp<"blur"> {}', name: text}
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    command = [sys.executable, ROOT / "tools" / "check_layers.py", name]
    result = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, check=False)
    assert result.returncode == bool(message)
    assert message in result.stderr
