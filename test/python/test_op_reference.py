"""The op reference, which the build generates, covers all that users may write."""

import re
import subprocess
import sys

import pytest

from conftest import BUILD, ROOT

PAGE = (BUILD / "docs" / "ops.md").read_text()
ENTRIES = dict(re.findall(r"^### `sphere\.(\w+)`\n(.*?)(?=^##|\Z)", PAGE, re.DOTALL | re.MULTILINE))
NEW_DEFINITIONS = """
include "dialect/ir/Ops.td"
def Sphere_WindowAttr : Sphere_Attr<"Window", "window">;
def Sphere_BlurOp : Sphere_ModelOp<"blur"> {
  let arguments = (ins Sphere_FloatTensor:$input, OptionalAttr<Sphere_WindowAttr>:$window);
  let assemblyFormat = "$input (`by` $window^)?" # signature;
}
def Sphere_SmearOp : Sphere_PrimitiveOp<"smear">;
"""


def test_it_has_exactly_the_public_ops_of_the_dialect():
    classes = re.findall(
        r"^class \w+ : public ::mlir::Op<([^\n]*).*?StringLiteral\(\"sphere\.(\w+)\"\)",
        (BUILD / "dialect" / "Ops.h.inc").read_text(),
        re.DOTALL | re.MULTILINE,
    )
    model_ops = {name for traits, name in classes if "::sphere::ModelOp::Trait" in traits}
    # Only the PyTorch layers write `known`.
    assert set(ENTRIES) == model_ops - {"known"} | {"mesh"}


def test_it_has_the_attributes_that_users_write():
    assert re.findall(r"^### (\w+)$", PAGE, re.MULTILINE) == ["Basis", "Grid", "Sharding"]


@pytest.mark.parametrize("name", ENTRIES)
def test_an_entry_explains_each_clause_and_has_an_example(name):
    _, syntax, description = re.split(r"```text\n(.*?)```", ENTRIES[name], flags=re.DOTALL)
    prose, example = description.split("```mlir\n")
    assert f"sphere.{name} " in example
    if name != "disco_conv_transpose":  # It refers to `disco_conv` for all of its clauses.
        for clause in re.findall(r"^ +\((\w+)", syntax, re.MULTILINE):
            assert re.search(rf"`{clause}\b", prose), clause


def test_new_definitions_appear_unless_they_are_internal(tmp_path):
    (tmp_path / "New.td").write_text(NEW_DEFINITIONS)
    mlir = subprocess.check_output(["llvm-config", "--includedir"], text=True).strip()
    dump = ["llvm-tblgen", "--dump-json", "New.td", "-I", ROOT, "-I", mlir, "-o", "ops.json"]
    subprocess.check_call(dump, cwd=tmp_path)
    writer = [
        ROOT / "tools" / "manual" / "write_reference.py",
        "ops.json",
        BUILD / "docs" / "passes.json",
        ".",
    ]
    subprocess.check_call([sys.executable, *writer], cwd=tmp_path)
    page = (tmp_path / "ops.md").read_text()
    assert "### Window\n" in page
    assert "sphere.blur %input\n    (by WINDOW)?\n" in page.split("\n## Other ops\n")[1]
    assert "smear" not in page
