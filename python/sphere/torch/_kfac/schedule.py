"""Decides when K-FAC refreshes its inverses, and with what dampings. `KFAC` has the rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


def _as_pair(name: str, value: float | Sequence[float]) -> tuple[float, float]:
    values = list(value) if isinstance(value, Sequence) else [value]
    if len(values) not in (1, 2) or not all(0 < each < math.inf for each in values):
        raise ValueError(f"{name} must be one or two positive numbers, but is {value}")
    return values[0], values[-1]


@dataclass(frozen=True)
class Damping:
    first: float
    last: float
    rate: float

    @staticmethod
    def warm_up(name: str, value: float | Sequence[float], steps: int) -> "Damping":
        first, last = _as_pair(name, value)
        rate = 2 * math.log10(first / last) / steps if steps > 0 else math.inf
        if not 0 <= rate <= 1:
            raise ValueError(
                f"{name} cannot go from {first} to {last} with damping_warmup_steps={steps}; "
                "it must not rise, and the steps must be positive and at least "
                "2 * log10(first / last)"
            )
        return Damping(first, last, rate)

    def get(self, updates: int) -> float:
        return self.last + (self.first - self.last) * (1 - self.rate) ** updates


class Intervals:
    def __init__(self, compute: int, update: int | Sequence[int], steps: int) -> None:
        self.compute, self._steps = max(compute, 1), steps
        self._first, self._last = _as_pair("update_intervals", update)
        if min(self._first, self._last) < 1 or (self._first != self._last and steps <= 0):
            raise ValueError(
                "update_intervals must be at least 1, and two different intervals need a positive "
                f"update_interval_steps, but got {update} and {steps}"
            )

    def refreshes(self, step: int) -> bool:
        progress = min(step / self._steps, 1) if self._steps > 0 else 0
        update = int(self._first + (self._last - self._first) * progress)
        return step % self.compute == 0 and step % update == 0
