"""What the plans for a GPU say of the benchmarks: their operations, messages and times."""

import re
import subprocess

import pytest

import sphere
from conftest import BUILD, ON_GPU
from sphere._gpu_check.workloads import WORKLOADS
from test_cuda_code import BENCHMARKS, PRECISIONS, UNITS, list_flags

pytestmark = pytest.mark.usefixtures("without_real_nvrtc")


def explain(text, *words):
    command = [BUILD / "bin" / "sphere-run", "-", "--explain", *words]
    return subprocess.check_output(command, input=text, text=True)


def count_operations(plan, head="total:"):
    amounts = re.findall(rf"^{head}.*?([\d.]+) (\w?)FLOP", plan, re.MULTILINE | re.DOTALL)
    return sum(float(amount) * UNITS[unit] for amount, unit in amounts)


def find_time(plan):
    return float(re.search(r"^time: predicted ([\d.]+) ms .* not a measurement", plan, re.M)[1])


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", BENCHMARKS)
def test_little_work_is_added_to_the_mathematics(name, precision):
    """The CPU pads nothing. A GPU may prefer the direct sum, by which a stencil is defined."""
    text, flags = BENCHMARKS[name].read_text(), list_flags(name, precision)
    plan = explain(text, "--target", "cuda", *flags)
    assert "the stencil is computed" not in plan
    if name in ("disco_up", "encoder"):
        text = re.sub(r"(cutoff \S+( groups \d+)?)", r"\1 algorithm direct", text)
    assert count_operations(plan) <= 1.15 * count_operations(explain(text, *flags))


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", ["wide_local", "wide_global"])
def test_cublas_does_the_work_of_wide_blocks(name, precision):
    plan = explain(BENCHMARKS[name].read_text(), "--target", "cuda", *list_flags(name, precision))
    assert count_operations(plan, r"step \d+, cuBLAS") >= 0.9 * count_operations(plan)


@pytest.mark.parametrize("workload", [w for w in WORKLOADS if w.must], ids=lambda w: w.name)
def test_the_predictions_for_an_h100_meet_the_targets(workload):
    flags = ["--target", "cuda", "--precision", workload.precision]
    for most, derive in zip(workload.must, [[], ["--derive", "backward"]], strict=False):
        plan = explain(workload.build().text(), *flags, *derive)
        steps = list(map(float, re.findall(r", predicted ([\d.]+) ms", plan)))
        assert len(steps) == plan.count("\nstep ")
        assert sum(steps) == pytest.approx(find_time(plan), rel=0.01)
        assert find_time(plan) <= most


@pytest.mark.skipif(ON_GPU, reason="it changes the stand-in")
def test_the_predictions_follow_the_card(monkeypatch):
    text = WORKLOADS[1].shrink(64, 64).build().text()
    large = sphere.compile(text, target="cuda").explain()
    monkeypatch.setenv("SPHERE_STAND_IN_MULTIPROCESSORS", "12")
    small = sphere.compile(text, target="cuda").explain()
    assert "on this GPU (sm_90, 12 multiprocessors" in small
    assert find_time(small) > 2 * find_time(large)


def test_all_four_all_to_alls_of_the_global_block_come_in_chunks():
    flags = ["--target", "cuda", "--precision", "bf16", "--mesh", "polar=2,azimuth=2"]
    plan = explain(BENCHMARKS["wide_global"].read_text(), *flags)
    steps = "".join(step or "." for step in re.findall(r"^step \d+[:,] (s|w|)", plan, re.MULTILINE))
    assert re.fullmatch(r"\.*(s{2,}\.*(w\.+){2,}){4}", steps)
