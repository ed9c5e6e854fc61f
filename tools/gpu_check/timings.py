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
# torch-harmonics' published forward time on an H100 in f32, in ms; then the speed-ups that sphere
# must reach in f32, and aims for with TF32.
PUBLISHED = {"disco_published_64": (5.3, 3, 10), "disco_published_256": (20.2, 2, 8)}


def measure(
    graph: Path, precision: str, arrays: Sequence[NDArray[Any]]
) -> tuple[float, NDArray[Any]]:
    program, stream = sphere.compile(graph, target="cuda", precision=precision), Stream()
    (info,) = program.outputs
    inputs = [DeviceArray(array, stream) for array in arrays]
    output = DeviceArray(np.full(info.shape, np.nan, info.dtype), stream)

    def launch() -> None:
        program.launch(inputs, [output], stream=stream)

    launch()
    result = output.read()
    milliseconds = statistics.median(stream.measure(launch) for _ in range(REPEATS))
    for array in [*inputs, output]:
        array.free()
    return milliseconds, result


def report(graph: Path) -> bool:
    on_cpu = sphere.compile(graph)
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(info.shape).astype(info.dtype) for info in on_cpu.inputs]
    expected = on_cpu(*arrays)
    passed = True
    for precision, tolerance in TOLERANCES.items():
        milliseconds, result = measure(graph, precision, arrays)
        error = np.abs(result - expected).max() / np.abs(expected).max()
        verdict = "" if error <= tolerance else "WRONG "
        passed &= bool(error <= tolerance)
        if graph.stem in PUBLISHED:
            peer, must, goal = PUBLISHED[graph.stem]
            target = f"must {must}" if precision == "full" else f"goal {goal}"
            verdict += f"{peer / milliseconds:.1f} times torch-harmonics on an H100; {target}"
            passed &= precision != "full" or peer / milliseconds >= must
        print(f"{graph.stem:20} {precision:9} {milliseconds:8.3f} {error:8.0e}  {verdict}")
    return passed


if __name__ == "__main__":
    print(f"{'workload':20} precision {'ms':>8} {'error':>8}")
    verdicts = [report(Path(name)) for name in sys.argv[1:]]
    sys.exit(0 if all(verdicts) else 1)
