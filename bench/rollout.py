"""What a rollout of sphere-run costs beside its graph, and its memory for few and many steps."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from report import finish, list_missed, print_row, start_table

SPHERE_RUN = Path(__file__).resolve().parents[1] / "build" / "bin" / "sphere-run"
GRAPH = """
sphere.mesh @mesh <polar = 1>
#grid = #sphere.grid<legendre_gauss, {rings} x {columns}>
#bands = #sphere.sharding<@mesh, [{{}}, {{polar}}, {{}}]>
!field = tensor<{fields}x{rings}x{columns}xf32>
!spectrum = tensor<{fields}x{rings}x{rings}xcomplex<f32>>
func.func @round_trip(%x: !field {{sphere.sharding = #bands}}) -> !field {{
  %c = sphere.sht %x on #grid lmax {rings} mmax {rings} : !field -> !spectrum
  %y = sphere.isht %c on #grid : !spectrum -> !field
  return %y : !field
}}"""
# The fields and the rings of the state, the ranks, and the steps.
CASES = [(1, 90, 1, 10_000), (1, 90, 2, 10_000), (32, 360, 1, 30)]


def roll_out(command: str, graph: str, ranks: int, steps: int, suffix: str) -> Any:
    """Returns the report."""
    with tempfile.TemporaryDirectory() as folder:
        words = f"- --random-inputs 0 --threads 1 --mesh polar={ranks} --steps {steps} --feed y=x"
        words += f" --report report.json --output y=y.{suffix}"
        subprocess.run(
            [command, *words.split()],
            input=graph.encode(),
            cwd=folder,
            capture_output=True,
            check=True,
        )
        return json.loads(Path(folder, "report.json").read_text())


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else str(SPHERE_RUN)
    start_table(
        "State", "Ranks", "File", "Steps", "Run, ms", "Write, ms", "Memory, MB", "With 10 steps"
    )
    missed = []
    for fields, rings, ranks, steps in CASES:
        graph = GRAPH.format(fields=fields, rings=rings, columns=2 * rings)
        state = f"{fields} x {rings} x {2 * rings}"
        # Fills the kernel cache, so that no run below needs memory for compiling.
        roll_out(command, graph, ranks, 1, "npy")
        for suffix in ("npy", "nc"):
            many, few = (roll_out(command, graph, ranks, n, suffix) for n in (steps, 10))
            times = [1e3 * many[key] / steps for key in ("run_seconds", "write_seconds")]
            memory = [max(report["resident_bytes"]) / 1e6 for report in (many, few)]
            figures = [*(f"{time:.3g}" for time in times), *(f"{size:.1f}" for size in memory)]
            print_row(state, str(ranks), f"`.{suffix}`", str(steps), *figures)
            is_bounded = memory[0] < 1.05 * memory[1]
            missed += list_missed(f"{state} to .{suffix}", {"bounded memory": is_bounded})
    finish(missed)


if __name__ == "__main__":
    main()
