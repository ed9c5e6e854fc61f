"""Times contenders in turns, so that a drift in the machine's speed meets them alike."""

import time
from collections.abc import Callable, Mapping

ROUNDS = 5


def time_in_turns(contenders: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """The best time of each, in seconds."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            start = time.perf_counter()
            result = run()
            best[name] = min(best[name], time.perf_counter() - start)
            del result
    return best
