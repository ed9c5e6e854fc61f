"""Says which GPU this is, and runs each kind of kernel and library call once, at a small size."""

import sphere
from sphere._gpu_check.records import OK, attempt, is_small, record, record_error
from sphere._gpu_check.timing import time_graph
from sphere._gpu_check.workloads import WORKLOADS

_NOTHING = "func.func @f(%x: tensor<1xf32>) -> tensor<1xf32> { return %x : tensor<1xf32> }"


def describe_device() -> str:
    plan = sphere.compile(_NOTHING, target="cuda").explain()
    return plan.splitlines()[0].removeprefix("target: cuda on ").split(", precision")[0]


def write_ring_graph() -> str:
    reduced, nested = sphere.RingGrid("octahedral", 6), sphere.RingGrid("healpix_nested", 4)
    graph = sphere.Graph()
    graph.output("y", graph.isht(graph.sht(graph.input("x", (2, *reduced.shape)), reduced), nested))
    return graph.text()


def main() -> None:
    device = None
    with attempt("device"):
        record("device", OK, device := describe_device())
    for workload in WORKLOADS[:2] + WORKLOADS[3:] if device else ():
        text = workload.shrink(*(() if is_small() else (40, 24))).build().text()
        for form in ("fused", "library") if workload.layer != "sht" else ("best",):
            with attempt(name := f"{workload.layer} in {workload.precision}, {form}"):
                derive = "vjp" if workload.trains else None
                timing = time_graph(text, workload.precision, products=form, derive=derive)
                record_error(name, timing.error, workload.precision)
    if device:
        with attempt(name := "ring grids"):
            record_error(name, time_graph(write_ring_graph(), "full").error, "full")


if __name__ == "__main__":
    main()
