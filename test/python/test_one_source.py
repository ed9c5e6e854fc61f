"""What hosts repeat of the ops, the C interface and the options has one source."""

import inspect
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sphere
from conftest import BUILD, ROOT

GENERATOR = ROOT / "tools" / "generate_hosts"
NEW_OP = """
include "api/Methods.td"
def Sphere_Edge : Sphere_Enum<"Edge", "", ["Sharp", "VerySoft"], ["sharp", "very_soft"]>;
def Sphere_EdgeAttr : EnumAttr<Sphere_Dialect, Sphere_Edge, "edge">;
def Sphere_BlurOp : Sphere_ModelOp<"blur_rings"> {
  let summary = "Blurs each ring";
  let arguments = (ins Sphere_FloatTensor:$input, Sphere_GridAttr:$from, UnitAttr:$keep_poles,
                       DefaultValuedOptionalAttr<Sphere_EdgeAttr, "Edge::VerySoft">:$edge,
                       OptionalAttr<%s>:$widths, OptionalAttr<StrAttr>:$label,
                       DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>, "3">:$passes,
                       Sphere_Internal<TypeAttr>:$chosen);
}
"""
ADDED = (
    "sphere.blur_rings from = #sphere.grid<lobatto, 5 x 8>, keep_poles = unit, "
    "edge = #sphere<edge very_soft>, widths = array<f64: 0x3FE0000000000000>, passes = 3"
)
# The library lacks the op, so this program prints what it would have been given.
CPP_HOST = r"""
#include <sphere/sphere.hpp>
#include <cstdio>
sphere_error *sphere_graph_add_op(sphere_graph *, const char *name, const sphere_value *, size_t,
                                  const char *attributes, sphere_location, sphere_value *) {
  std::printf("%s %s", name, attributes);
  return nullptr;
}
int main() {
  using namespace sphere;
  Graph().blurRings({}, {GridKind::Lobatto, 5, 8}, true, Edge::VerySoft, std::vector{0.5});
}
"""


def find_dlpack():
    return Path(
        re.findall("DLPACK_INCLUDE_DIR:PATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[0]
    )


def generate(folder, widths="DenseF64ArrayAttr"):
    (folder / "New.td").write_text(NEW_OP % widths)
    mlir = subprocess.check_output(["llvm-config", "--includedir"], text=True).strip()
    dump = ["llvm-tblgen", "--dump-json", "New.td", "-I", ROOT, "-I", mlir, "-o", "records.json"]
    subprocess.check_call(dump, cwd=folder)
    arguments = [GENERATOR / "generate.py", "records.json", find_dlpack() / "dlpack/dlpack.h", "."]
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_python_gains_the_method_of_a_new_op(tmp_path, monkeypatch):
    generate(tmp_path).check_returncode()
    package = tmp_path / "python" / "sphere"
    edge = runpy.run_path(package / "_generated_keywords.py")["Edge"]
    assert edge.__args__ == ("sharp", "very_soft")
    monkeypatch.setattr("sphere._generated_keywords.Edge", edge, raising=False)
    graph = runpy.run_path(package / "_generated_methods.py")["ModelOps"]()
    graph.op = lambda name, x, attributes: f"{name} {attributes}"
    x, grid = graph.input("x", [5, 8]), sphere.Grid("lobatto", 5, 8)
    assert graph.blur_rings(x, source=grid, keep_poles=True, widths=[0.5]) == ADDED
    summary, details = graph.blur_rings.__doc__.split("\n\n")
    assert summary == "Blurs each ring."
    assert "`sphere.blur_rings`" in details
    assert "`source` is its clause `from`" in details
    assert "chosen" not in inspect.signature(graph.blur_rings).parameters


@pytest.mark.slow
def test_cpp_gains_the_method_of_a_new_op(tmp_path):
    shutil.copytree(ROOT / "api" / "include", tmp_path / "api" / "include")
    generate(tmp_path).check_returncode()
    (tmp_path / "host.cpp").write_text(CPP_HOST)
    command = ["clang++-22", "-std=c++20", "host.cpp", "-Iapi/include", "-idirafter", find_dlpack()]
    library = [f"-L{BUILD}/lib", "-lsphere", f"-Wl,-rpath,{BUILD}/lib"]
    subprocess.check_call([*command, *library], cwd=tmp_path)
    assert subprocess.check_output([tmp_path / "a.out"], text=True) == ADDED


def test_an_attribute_that_hosts_cannot_write_stops_the_build(tmp_path):
    run = generate(tmp_path, "AffineMapAttr")
    assert run.returncode == 1
    assert "New.td:5: error: hosts have no type for 'widths' of sphere.blur_rings" in run.stderr
    assert not (tmp_path / "python").exists()


def test_a_c_type_that_is_not_known_stops_the_build():
    write = runpy.run_path(GENERATOR / "ctypes_table.py")["write"]
    with pytest.raises(SystemExit, match="ctypes has no type for 'long double scale'"):
        write("SPHERE_API void sphere_scale(sphere_graph *graph, long double scale);")


def test_a_checkout_that_is_not_built_says_so(tmp_path):
    shutil.copytree(ROOT / "python", tmp_path / "p", ignore=shutil.ignore_patterns("_generated*"))
    command = [sys.executable, "-E", "-c", "import sphere"]
    run = subprocess.run(command, cwd=tmp_path / "p", capture_output=True, text=True)
    assert "sphere is not built; run 'make build'" in run.stderr


def test_the_released_methods_keep_their_parameters():
    """A method may gain keywords. Everything else in the file stays as it is."""
    for line in Path(__file__).with_name("released_methods.txt").read_text().splitlines():
        name, positional, keywords = re.fullmatch(r"(\w+)\((.*?)(?:, \*, (.*))?\)", line).groups("")
        _, *parameters = inspect.signature(getattr(sphere.Graph, name)).parameters.values()
        spelt = {str(p.replace(annotation=p.empty)): p.kind == p.KEYWORD_ONLY for p in parameters}
        assert ", ".join(p for p, is_keyword in spelt.items() if not is_keyword) == positional, name
        assert set(keywords.split(", ")) - {""} <= set(spelt), name


def test_the_hosts_offer_the_options_of_the_table():
    with pytest.raises(sphere.Error, match="unknown option") as refusal:
        sphere.Program(b"", "", {"?": 1})
    keys = set(re.split(", | or ", str(refusal.value).split("expected ")[1]))
    headers = ROOT / "api" / "include" / "sphere"
    for header in ("sphere.h", "program.hpp"):
        text = (headers / header).read_text().replace('"polar=', "")  # The example of a mesh.
        assert set(re.findall(r'"(\w+)=', text)) == keys | {"cpu", "arch", "recompile"}, header
    # Python's programs always hold their workspace.
    in_python = set(inspect.signature(sphere.compile).parameters) - {"source", "communicator"}
    assert in_python == keys - {"workspace"}
    assert all(f" {key}: " in sphere.compile.__doc__ for key in in_python)


def test_the_manual_has_the_flags_of_the_help():
    text = subprocess.check_output([BUILD / "bin" / "sphere-run", "--help"], text=True)
    page = (ROOT / "docs" / "reference" / "tools.md").read_text().split("## sphere-opt")[0]
    listed = re.findall(r"`(--[\w-]+)", "".join(re.findall(r"^\| `--.*? \| ", page, re.MULTILINE)))
    assert sorted(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)) == sorted([*listed, "--help"])
