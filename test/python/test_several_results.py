"""Kernels with several results: those that fusion forms, and those that are written by hand."""

import re

import numpy as np
import pytest

import sphere
from graphs import Graph, assert_close
from test_updates import COPIED, check_in_place, run_into

TARGETS = pytest.mark.parametrize("target", ["cpu", "cuda"])


def list_steps(plan):
    return re.findall(r"^step .*", plan, re.MULTILINE)


@TARGETS
@pytest.mark.parametrize("shape", [(), (37,), (5, 3, 1031)])
def test_results_that_read_each_other_are_updated_in_one_pass(shape, target):
    rng, graph = np.random.default_rng(0), Graph(np.float32)
    a, b, c = (graph.input(rng.normal(size=shape)) for _ in range(3))
    first, second = graph.map("arith.addf", a, b), graph.map("arith.mulf", b, c)
    third = graph.map("math.fma", first, second, a)
    plan = check_in_place(graph, first, second, third, target=target)
    assert len(list_steps(plan)) == 1
    assert COPIED not in plan


@TARGETS
@pytest.mark.parametrize("weight_decay", [0, 0.1])
def test_adam_is_one_kernel_for_each_weight(target, weight_decay):
    source = """func.func @f(%x: tensor<9x5xf32>, %w: tensor<7x5xf32>, %b: tensor<7xf32>)
        -> tensor<f32> {
      %y = sphere.linear %x, %w, %b : tensor<9x5xf32>, tensor<7x5xf32>, tensor<7xf32>
        -> tensor<9x7xf32>
      %z = math.tanh %y : tensor<9x7xf32>
      %loss = sphere.reduce sum %z axes [0, 1] : tensor<9x7xf32> -> tensor<f32>
      return %loss : tensor<f32>
    }"""
    weights = {"w": np.ones((7, 5), np.float32), "b": np.ones(7, np.float32)}
    plan = sphere.Trainer(source, weights, target=target, weight_decay=weight_decay).explain()
    for name in weights:
        (buffers,) = re.findall(rf"buffers: .*moment\.{name}\b.*", plan)
        assert "first_moment" in buffers
        assert "second_moment" in buffers
    assert len([step for step in list_steps(plan) if "sqrt" in step and " and " in step]) == 2


BY_HAND = """!rows = tensor<37x{element}>
!wide = tensor<37x150x{element}>
func.func @f(%x: !wide, %w: tensor<37x37x{element}>) -> ({types}) {{
  %r:2 = sphere.kernel(%x, %w) tiled {tiled} : (!wide, tensor<37x37x{element}>) -> ({types}) {{
  ^bb0(%a: !wide, %b: tensor<37x37x{element}>):
    {body}
    sphere.yield %p, %q : {types}
  }}
  return %r#0, %r#1 : {types}
}}"""
MAP = """sphere.map({}) -> !wide {{
    ^bb0({}): %v = {} : ELEMENT
      sphere.yield %v : ELEMENT }}"""
TANH = MAP.format("OPERAND[0, 1] : !wide", "%e: ELEMENT", "math.tanh %e")
PRODUCT = "%p = sphere.contract %b[0, 2], %a[2, 1] : tensor<37x37xELEMENT>, !wide -> !wide"
SUMS = """%p = sphere.map_reduce sum axes [1] of [37, 150] (%a[0, 1] : !wide) -> !rows {
    ^bb0(%e: ELEMENT): sphere.yield %e : ELEMENT }
    %q = """ + MAP.format(
    "%a[0, 1] : !wide, %p[0] : !rows", "%e: ELEMENT, %s: ELEMENT", "arith.subf %e, %s"
)
CASES = {
    "product": (
        f"{PRODUCT}\n%q = {TANH.replace('OPERAND', '%p')}",
        lambda x, w: (w @ x, np.tanh(w @ x)),
    ),
    "siblings": (
        f"%p = {TANH.replace('tanh', 'cos')}\n%q = {TANH}".replace("OPERAND", "%a"),
        lambda x, w: (np.cos(x), np.tanh(x)),
    ),
    "statistic": (SUMS, lambda x, w: (x.sum(1), x - x.sum(1, keepdims=True))),
}


def write_by_hand(name, element):
    types, tiled = ("!rows, !wide", [0]) if name == "statistic" else ("!wide, !wide", [0, 1])
    body = CASES[name][0].replace("ELEMENT", element)
    return BY_HAND.format(element=element, types=types, tiled=tiled, body=body)


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(
    ("name", "target"),
    [*((name, "cpu") for name in CASES), ("product", "cuda"), ("siblings", "cuda")],
)
def test_any_value_of_a_kernel_can_be_a_result(name, target, bits):
    rng = np.random.default_rng(0)
    x, w = (rng.normal(size=shape).astype(f"float{bits}") for shape in [(37, 150), (37, 37)])
    got = sphere.compile(write_by_hand(name, f"f{bits}"), target=target)(x, w)
    for pair in zip(got, CASES[name][1](x.astype(float), w.astype(float)), strict=True):
        assert_close(*pair, 2e-5 if bits == 32 else 1e-12)


def test_cuda_refuses_a_result_that_is_not_on_the_way_to_the_root():
    with pytest.raises(sphere.Error, match="has no form that CUDA runs"):
        sphere.compile(write_by_hand("statistic", "f32"), target="cuda")


def test_no_gradient_is_lost_through_a_later_result():
    source = write_by_hand("siblings", "f32").replace("%r#0, %r#1", "%r#1, %r#1")
    with pytest.raises(sphere.Error, match="this op has no derivative"):
        sphere.compile(source, derive="vjp")


def test_a_transposed_result_does_not_replace_what_other_tiles_read():
    source = """!t = tensor<128x128xf32>
    func.func @f(%x: !t, %y: !t) -> (!t {sphere.updates = 0}, !t) {
      %r:2 = sphere.kernel(%x, %y) tiled [0, 1] schedule <loops, tile = [32, 32], lanes = 4>
          : (!t, !t) -> (!t, !t) {
      ^bb0(%a: !t, %b: !t):
        %p = sphere.map(%b[0, 1] : !t) -> !t {
        ^bb0(%e: f32): %v = arith.negf %e : f32
          sphere.yield %v : f32 }
        %q = sphere.map(%p[1, 0] : !t, %a[0, 1] : !t) -> !t {
        ^bb0(%e: f32, %f: f32): %v = arith.addf %e, %f : f32
          sphere.yield %v : f32 }
        sphere.yield %p, %q : !t, !t
      }
      return %r#0, %r#1 : !t, !t
    }"""
    x, y, total = np.random.default_rng(0).normal(size=(3, 128, 128)).astype(np.float32)
    expected = x - y.T
    run_into(sphere.compile(source), [x, y], [x, total])
    assert (x == -y).all()
    assert (total == expected).all()
