"""Graphs as people save and mistype them."""

import subprocess

import numpy as np
import pytest

import sphere
from conftest import BUILD
from test_sphere_run import run

GRAPH = """// θ from the pole — ñ
#coarse = #sphere.grid<equiangular, 5 x 8>
!field = tensor<1x5x8xf32>
sphere.mesh @mesh <polar = 1>
func.func @layer(%wind: !field {sphere.sharding = #sphere.sharding<@mesh, [{}, {polar}, {}]>},
    %weight: tensor<1x1x4xf32>) -> !field {
\t%mixed = sphere.disco_conv %wind, %weight from #coarse to #coarse
\t\tbasis <morlet, 2 x 2> norm mean cutoff 0.9 : !field, tensor<1x1x4xf32> -> !field
  %same = sphere.resample %mixed from #coarse to #coarse mode bilinear : !field -> !field
  %result = math.tanh %same : !field  // the end
  return %result : !field
}"""
ARRAYS = [np.arange(40, dtype="f").reshape(1, 5, 8) / 99, np.ones((1, 1, 4), "f")]


def optimise(path):
    return subprocess.run([BUILD / "bin" / "sphere-opt", path], capture_output=True, text=True)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("cp1252", "\r\n"), ("utf-16", "\r\n")],
)
def test_every_tool_reads_a_graph_as_it_was_saved(tmp_path, encoding, newline):
    plain, saved = tmp_path / "plain.mlir", tmp_path / "çà et là, 球.mlir"
    plain.write_text(GRAPH, "utf-8")
    saved.write_text(GRAPH, encoding, "replace", newline)
    expected = sphere.compile(plain)(*ARRAYS)
    np.testing.assert_array_equal(sphere.compile(saved)(*ARRAYS), expected)
    assert optimise(saved).stdout == optimise(plain).stdout != ""
    assert run([saved, "--explain"]) == run([plain, "--explain"])
    saved.write_text(GRAPH.replace("math.tanh", "math.tahn"), encoding, "replace", newline)
    assert f"{saved}:10:13: error:" in run([saved, "--explain"], succeeds=False)


def test_a_host_reads_bytecode_and_notices_any_damage(tmp_path):
    (tmp_path / "g.mlir").write_text(GRAPH, "utf-8")
    subprocess.check_call(
        [BUILD / "bin" / "sphere-opt", "g.mlir", "--emit-bytecode", "-o", "g.mlirbc"]
    )
    program = sphere.compile("g.mlirbc")
    assert [info.name for info in program.inputs + program.outputs] == ["wind", "weight", "result"]
    np.testing.assert_array_equal(program(*ARRAYS), sphere.compile(GRAPH)(*ARRAYS))
    whole = (tmp_path / "g.mlirbc").read_bytes()
    for at in range(whole.index(b"sphere ") + 7, len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            (tmp_path / "bad").write_bytes(damaged)
            with pytest.raises(sphere.Error, match="bad: error: the bytecode is damaged"):
                sphere.compile(tmp_path / "bad")


def test_broken_utf_16_is_named(tmp_path):
    (tmp_path / "g.mlir").write_bytes(GRAPH.encode("utf-16")[:-1])
    assert "g.mlir: error: it is marked as UTF-16, but is not" in run("g.mlir", succeeds=False)


@pytest.mark.parametrize(
    ("right", "wrong", "hint"),
    [
        ("equiangular", "Equi_Angular", "did you mean 'equiangular'?"),
        ("equiangular", "legendre-gauss", "did you mean 'legendre_gauss'?"),
        ("equiangular", "cell_centered", "did you mean 'cell_centred'?"),
        ("morlet", "molret", "did you mean 'morlet'?"),
        ("cutoff", "theta_cutoff", "did you mean 'cutoff'?"),
        ("norm mean", "norm maen", "did you mean 'mean'?"),
        ("mode bilinear", "mode bilinaer", "did you mean 'bilinear'?"),
        ("sphere.disco_conv", "sphere.discoconv", "did you mean 'sphere.disco_conv'?"),
        ("sphere.resample", "resample", "did you mean 'sphere.resample'?"),
        ("sphere.resample", "shpere.resample", "did you mean 'sphere.resample'?"),
        ("math.tanh", "math.tahn", "did you mean 'math.tan"),
        ("from #coarse", "from #corse", "did you mean 'coarse'?"),
        ("%wind, %weight", "%wind, %wieght", "did you mean 'weight'?"),
        ("{polar}", "{poler}", "did you mean 'polar'?"),
        ("{sphere.sharding =", "{sphere.shardings =", "did you mean 'sphere.sharding'?"),
        ("0.9 :", "0.9 {group = 1} :", "did you mean 'groups'?"),
        ("math.tanh ", "math.tanh\N{NO-BREAK SPACE}", "this may be a pasted space"),
    ],
)
def test_a_misspelt_word_gets_the_nearest(tmp_path, right, wrong, hint):
    (tmp_path / "g.mlir").write_text(GRAPH.replace(right, wrong, 1), "utf-8")
    with pytest.raises(sphere.Error) as raised:
        sphere.compile("g.mlir")
    assert hint in str(raised.value)
    assert hint in optimise("g.mlir").stderr


@pytest.mark.parametrize(
    ("words", "nearest"),
    [
        ("--input Wind=x.npy", "wind"),
        ("--random-inputs 0 --output reslut=y.npy", "result"),
        ("--ouput-dir=out", "--output-dir"),
        ("-explain", "--explain"),
        ("--target CUDA", "cuda"),
        ("--function layr", "layer"),
        ("--mesh pollar=2", "polar"),
        ("--derive vjp --wrt weights", "weight"),
        ("--derive value_and_grad", "value_and_gradient"),
        ("--input temperature=x.npy", None),
    ],
)
def test_a_misspelt_argument_gets_the_nearest(tmp_path, words, nearest):
    (tmp_path / "g.mlir").write_text(GRAPH, "utf-8")
    error = run(f"g.mlir {words}", succeeds=False)
    assert f"did you mean '{nearest}'?" in error if nearest else "did you mean" not in error


def test_hosts_get_the_nearest_name():
    graph = sphere.Graph()
    x, grid = graph.input("x", (1, 5, 8)), sphere.Grid("equiangular", 5, 8)
    graph.output("loss", graph.integrate(graph.reshape(x, (5, 8)), grid))
    for call, nearest in [
        (lambda: sphere.compile(GRAPH)(wind=ARRAYS[0], wieght=ARRAYS[1]), "weight"),
        (lambda: sphere.Program(GRAPH.encode(), "g", {"thread": 1}), "threads"),
        (lambda: graph.resample(x, grid, grid, mode="bilinar"), "bilinear"),
        (lambda: graph.op("sphere.resampel", x), "sphere.resample"),
        (lambda: sphere.Trainer(graph.text(), weights=["X"]), "x"),
        (lambda: sphere.Trainer(graph.text(), weights=["x"], optimizer="sgd"), "optimiser"),
    ]:
        with pytest.raises(sphere.Error, match=f"did you mean '{nearest}'"):
            call()


def chain_aliases(count, uses):
    links = (f"#a{i + 1} = [{', '.join([f'#a{i}'] * uses)}]" for i in range(count))
    return "\n".join(["#a0 = 1", *links])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// note\r#a = " + "[" * 10**5, "<graph>:2:1: error: brackets nest more than 100 deep"),
        (chain_aliases(10**4, 1), "<graph>:102:1: error: brackets nest more than 100 deep"),
        (chain_aliases(60, 2), "an alias expands to 16 MB more than the whole text"),
        ("#a = affine_map<(d) -> (" + "-" * 10**6 + "d)>", "no use for an affine_map"),
    ],
    ids=["brackets", "deep aliases", "wide aliases", "affine map"],
)
def test_text_that_would_overwhelm_the_parser_is_refused(text, message):
    with pytest.raises(sphere.Error, match=message):
        sphere.compile(text + "\n")


def test_an_error_quotes_only_its_part_of_a_long_line():
    arguments = [f"%x{i}: tensor<4xf32>" for i in range(500)]
    arguments[250] = "%x250: tensor<4xf33>"
    with pytest.raises(sphere.Error) as caught:
        sphere.compile(f"func.func @f({', '.join(arguments)}) {{ return }}")
    excerpt, caret = str(caught.value).splitlines()[-2:]
    assert len(excerpt) < 200
    assert "%x250: tensor<4xf33>" in excerpt[len(caret) - 25 : len(caret) + 10]
