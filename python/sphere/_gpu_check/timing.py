"""Runs a graph on the GPU, holds its results to the CPU's, and times it and each of its steps."""

import ctypes
import re
import statistics
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sphere import Program
from sphere._gpu_check.driver import DeviceArray, Stream
from sphere._gpu_check.records import is_small, measure_error
from sphere._gpu_check.workloads import draw_inputs
from sphere._library import check, library

_STEP = re.compile(r"^step \d+, (.*)\n(?:  .*\n)*?  .*predicted ([\d.]+) ms", re.MULTILINE)


def count_repeats() -> int:
    return 1 if is_small() else 11


@dataclass(frozen=True)
class Timing:
    inputs: list[NDArray[Any]]
    results: list[NDArray[Any]]
    error: float
    milliseconds: float
    # Each has a summary, and its measured and its predicted milliseconds.
    steps: list[dict[str, Any]]

    def describe_steps(self) -> str:
        line = "\n{ms:19.3f} ms (predicted {predicted_ms:.3f})  {step:.110}"
        return "".join(line.format(**step) for step in self.steps)


def _time_steps(program: Program, tensors: list[DeviceArray], stream: Stream) -> list[Any]:
    plan = program.explain()
    steps = _STEP.findall(plan)
    buffers = (ctypes.c_void_p * len(tensors))(*(tensor.address for tensor in tensors))
    seconds = (ctypes.c_double * plan.count("\nstep "))()
    runs = []
    for _ in range(count_repeats()):
        check(library.sphere_internal_time_steps(program._handle, buffers, stream.handle, seconds))
        runs.append(list(seconds))
    return [
        {"step": step, "ms": 1e3 * measured, "predicted_ms": float(predicted)}
        for (step, predicted), measured in zip(steps, np.median(runs, 0), strict=True)
    ]


def time_graph(text: str, precision: str, **options: object) -> Timing:
    """`options` are those of both compiles."""
    on_cpu = Program(text.encode(), "<graph>", options)
    arrays = draw_inputs(on_cpu)
    expected = on_cpu(*arrays) if len(on_cpu.outputs) > 1 else [on_cpu(*arrays)]
    options |= {"target": "cuda", "precision": precision}
    program, stream = Program(text.encode(), "<graph>", options), Stream()
    inputs = [DeviceArray(array, stream) for array in arrays]
    # All ones are a NaN, so an element that is not written shows.
    outputs = [
        DeviceArray(np.full(y.nbytes, 255, np.uint8).view(y.dtype).reshape(y.shape), stream)
        for y in expected
    ]
    try:

        def launch() -> None:
            program.launch(inputs, outputs, stream=stream)

        launch()
        results = [output.read() for output in outputs]
        milliseconds = statistics.median(stream.measure(launch) for _ in range(count_repeats()))
        steps = _time_steps(program, inputs + outputs, stream)
    finally:
        for tensor in inputs + outputs:
            tensor.free()
    return Timing(arrays, results, max(map(measure_error, results, expected)), milliseconds, steps)
