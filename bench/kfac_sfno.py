"""K-FAC against Adam on a small SFNO that forecasts next month's winds.

Run it on one core. With --search it tunes each method on two seeds; otherwise it measures the best
settings of that search on five others. The data are those of examples/forecast.
"""

import argparse
import itertools
import math
import statistics
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

import sphere
import sphere.torch as th

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples" / "weather"))
import sfno

Settings = Mapping[str, float]

DATA = Path("/usr/share/ferret-vis/data/monthly_navy_winds.cdf")
GRID, WIDTH, BLOCKS, BATCH = (24, 48), 16, 2, 4
YEAR, MONTHS_SEEN, TRAINING_MONTHS = 12, 2, 108
STEPS, STEPS_BETWEEN_SCORES = 200, 10
TUNING_SEEDS, SEEDS = (1, 2), (3, 4, 5, 6, 7)

# Each method gets 18 trials. The learning rate is `rate / (1 + step / decay)`.
_OF_KFAC: Mapping[str, Sequence[float]] = {
    "damping": (1e-4, 3e-4, 1e-3),
    "factor": (0.003, 0.01, 0.03),
    "clip": (0.3, 2),
}
SEARCHES: dict[str, Mapping[str, Sequence[float]]] = {
    "adam": {"rate": (0.01, 0.02, 0.04), "beta1": (0.2, 0.5, 0.8), "decay": (30, 100)},
    "kfac": _OF_KFAC,
    "kfac without spectral": _OF_KFAC,
}
DEFAULTS = {"rate": 0.03, "decay": 100, "degree_bands": 16}
_BEST_OF_KFAC = {"damping": 3e-4, "factor": 0.003, "clip": 2}
# Adam comes first, since it sets the goals.
BEST: Sequence[tuple[str, Settings]] = [
    ("adam", {"rate": 0.02, "beta1": 0.5, "decay": 100}),
    ("kfac", _BEST_OF_KFAC),
    ("kfac", _BEST_OF_KFAC | {"degree_bands": 1}),
    ("kfac", _BEST_OF_KFAC | {"degree_bands": GRID[0]}),
    ("kfac without spectral", {"damping": 1e-3, "factor": 0.01, "clip": 0.3}),
]


class Winds:
    """The task is a month's anomaly, given the two before it and its climatology, all in m/s."""

    def __init__(self, path: Path) -> None:
        fields = [sphere.read_field(path, name).values for name in ("UWND", "VWND")]
        fine = torch.stack([torch.from_numpy(field) for field in fields], 1)
        analysis = th.RealSHT(fine.shape[-2], fine.shape[-1], GRID[0], GRID[0])
        winds = th.InverseRealSHT(*GRID, GRID[0], GRID[0], sfno.GAUSS)(analysis(fine))
        climatology = winds[:TRAINING_MONTHS].unflatten(0, (-1, YEAR)).mean(0)
        climatology = climatology.repeat(len(winds) // YEAR, 1, 1, 1)
        anomalies = winds - climatology
        seen = [anomalies[i : i - MONTHS_SEEN] for i in range(MONTHS_SEEN)]
        self.x = torch.cat([*seen, climatology[MONTHS_SEEN:] / 2], 1)
        self.y = anomalies[MONTHS_SEEN:]
        self.training = torch.arange(TRAINING_MONTHS - MONTHS_SEEN)
        self.held_out = torch.arange(len(self.training), len(self.y))
        self._mean = th.QuadratureS2(GRID, sfno.GAUSS, normalize=True)

    def find_loss(self, model: nn.Module, months: Tensor) -> Tensor:
        return self._mean((model(self.x[months]) - self.y[months]).square()).mean()

    def draw_batches(self, seed: int) -> Iterator[Tensor]:
        generator = torch.Generator().manual_seed(seed)
        while True:
            yield from torch.randperm(len(self.training), generator=generator).split(BATCH)[:-1]


@dataclass(frozen=True)
class Score:
    steps: float
    seconds: float
    training: float
    held_out: float


def build_model(seed: int) -> nn.Module:
    torch.manual_seed(seed)
    blocks = (sfno.Block(th, GRID, WIDTH) for _ in range(BLOCKS))
    return nn.Sequential(nn.Conv2d(2 * MONTHS_SEEN + 2, WIDTH, 1), *blocks, nn.Conv2d(WIDTH, 2, 1))


def build_optimiser(
    model: nn.Module, method: str, settings: Settings
) -> tuple[torch.optim.Optimizer, th.KFAC | None]:
    if method == "adam":
        betas = settings["beta1"], 0.99
        return torch.optim.Adam(model.parameters(), settings["rate"], betas), None
    optimiser = torch.optim.SGD(model.parameters(), settings["rate"], momentum=0.5)
    spectral = [name for name, m in model.named_modules() if isinstance(m, th.SpectralConvS2)]
    return optimiser, th.KFAC(
        model,
        optimiser,
        use_pi=True,
        kronecker_decay=0.95,
        damping_act=settings["damping"],
        damping_err=settings["damping"],
        learning_rate_factor=settings["factor"],
        clip=settings["clip"],
        update_intervals=5,
        degree_bands=int(settings["degree_bands"]),
        disable_layers=spectral if method == "kfac without spectral" else (),
    )


def train(winds: Winds, method: str, settings: Settings, seed: int) -> Iterator[Score]:
    """The seconds are CPU time, without that of scoring."""
    model, settings = build_model(seed), {**DEFAULTS, **settings}
    optimiser, kfac = build_optimiser(model, method, settings)
    seconds = 0.0
    for step, months in zip(range(1, STEPS + 1), winds.draw_batches(seed), strict=False):
        start = time.process_time()
        optimiser.param_groups[0]["lr"] = settings["rate"] / (1 + step / settings["decay"])
        optimiser.zero_grad()
        winds.find_loss(model, months).backward()
        if kfac:
            kfac.step()
        optimiser.step()
        seconds += time.process_time() - start
        if step % STEPS_BETWEEN_SCORES == 0:
            with torch.no_grad():
                losses = (winds.find_loss(model, part) for part in (winds.training, winds.held_out))
                score = Score(step, seconds, *map(float, losses))
            yield score


def search(winds: Winds) -> None:
    for method, grid in SEARCHES.items():
        for values in itertools.product(*grid.values()):
            settings = dict(zip(grid, values, strict=True))
            runs = [list(train(winds, method, settings, seed)) for seed in TUNING_SEEDS]
            last = statistics.mean(run[-1].training for run in runs)
            lowest = statistics.mean(min(score.held_out for score in run) for run in runs)
            print(f"{method} {settings}: training {last:.3f}, held out {lowest:.3f}", flush=True)


def summarise(runs: Sequence[Sequence[Score]], goals: Sequence[float]) -> str:
    """Gives the medians over the seeds. A run that misses its goal counts as infinitely long."""
    never = Score(math.inf, math.inf, math.nan, math.nan)
    firsts = [
        next((score for score in run if score.training <= goal), never)
        for run, goal in zip(runs, goals, strict=True)
    ]
    steps = [score.steps for score in firsts]
    lowest = [min(run, key=lambda score: score.held_out) for run in runs]
    median = statistics.median
    return (
        f"{median(steps):g} steps ({min(steps):g} to {max(steps):g}), "
        f"{median(score.seconds for score in firsts):.2f} s; "
        f"training loss after {STEPS} steps {median(run[-1].training for run in runs):.3f}; "
        f"lowest held-out loss {median(score.held_out for score in lowest):.3f}, "
        f"after {median(score.steps for score in lowest):g} steps"
    )


def measure(winds: Winds) -> None:
    """The goal for a seed is the lowest training loss that Adam reaches from it."""
    goals: list[float] = []
    for method, settings in BEST:
        # The first steps compile the layers, which is not timed.
        next(train(winds, method, settings, 0))
        runs = [list(train(winds, method, settings, seed)) for seed in SEEDS]
        goals = goals or [min(score.training for score in run) for run in runs]
        print(f"{method} {settings}:\n  {summarise(runs, goals)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--search", action="store_true")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    if not options.data.is_file():
        parser.error(f"there is no file {options.data}; Debian has it in ferret-datasets")
    torch.set_num_threads(1)
    (search if options.search else measure)(Winds(options.data))


if __name__ == "__main__":
    main()
