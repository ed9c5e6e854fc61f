"""Times contenders in turns, so that a drift in the machine's speed meets them alike."""

import time
from collections.abc import Callable, Mapping

ROUNDS = 5
# A quick contender is repeated, since its first call finds the caches filled by the one before.
LEAST_TURN_SECONDS = 0.05


def time_in_turns(
    contenders: Mapping[str, Callable[[], object]],
    rounds: int = ROUNDS,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """The best time of each, in seconds."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            turn: list[float] = []
            while sum(turn) < LEAST_TURN_SECONDS:
                start = clock()
                result = run()
                turn.append(clock() - start)
                del result
            best[name] = min(best[name], *turn)
    return best
