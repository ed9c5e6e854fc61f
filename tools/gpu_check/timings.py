"""Times graphs on the GPU, after holding each result to the CPU's."""

import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sphere
from cuda_driver import DeviceArray, Stream

# Of the largest value.
TOLERANCES = {"full": 1e-4, "tf32": 5e-3}
REPEATS = 21
# torch-harmonics' published times on an H100 in f32, in ms, forward and backward; then the forward
# speed-ups that sphere must reach in f32, and aims for with TF32.
PUBLISHED = {"disco_published_64": (5.3, 9.8, 3, 10), "disco_published_256": (20.2, 38.4, 2, 8)}
# Of those, for both passes together.
TRAINING_SHARE = 0.7


def measure(
    program: sphere.Program, arrays: Sequence[NDArray[Any]]
) -> tuple[float, list[NDArray[Any]]]:
    stream = Stream()
    inputs = [DeviceArray(array, stream) for array in arrays]
    outputs = [DeviceArray(np.full(y.shape, np.nan, y.dtype), stream) for y in program.outputs]

    def launch() -> None:
        program.launch(inputs, outputs, stream=stream)

    launch()
    results = [output.read() for output in outputs]
    milliseconds = statistics.median(stream.measure(launch) for _ in range(REPEATS))
    for array in inputs + outputs:
        array.free()
    return milliseconds, results


def report(graph: Path, trains: bool) -> bool:
    derive = "vjp" if trains else None
    on_cpu = sphere.compile(graph, derive=derive)
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(info.shape).astype(info.dtype) for info in on_cpu.inputs]
    expected = on_cpu(*arrays) if trains else [on_cpu(*arrays)]
    passed = True
    for precision, tolerance in TOLERANCES.items():
        program = sphere.compile(graph, target="cuda", precision=precision, derive=derive)
        milliseconds, results = measure(program, arrays)
        pairs = zip(results, expected, strict=True)
        error = np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs])
        verdict = "" if error <= tolerance else "WRONG "
        passed &= bool(error <= tolerance)
        if graph.stem in PUBLISHED:
            forward, backward, must, goal = PUBLISHED[graph.stem]
            peer, share = (forward + backward, TRAINING_SHARE) if trains else (forward, 1)
            target = f"must {share * must:g}" if precision == "full" else f"goal {share * goal:g}"
            verdict += f"{peer / milliseconds:.1f} times torch-harmonics on an H100; {target}"
            passed &= precision != "full" or peer / milliseconds >= share * must
        name = graph.stem + ", training" * trains
        print(f"{name:30} {precision:9} {milliseconds:8.3f} {error:8.0e}  {verdict}")
    return passed


if __name__ == "__main__":
    print(f"{'workload':30} precision {'ms':>8} {'error':>8}")
    graphs = [Path(name) for name in sys.argv[1:]]
    verdicts = [
        report(graph, trains)
        for graph in graphs
        for trains in (False, True)
        # The ops of K-FAC have no gradients.
        if not (trains and "sphere.kfac_" in graph.read_text())
    ]
    sys.exit(0 if all(verdicts) else 1)
