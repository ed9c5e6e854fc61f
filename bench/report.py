"""Prints the benchmarks' tables, and judges their figures."""

from collections.abc import Mapping, Sequence


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def start_table(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def format_milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.{0 if seconds >= 0.01 else 2}f}"


def list_missed(subject: str, targets: Mapping[str, bool]) -> list[str]:
    return [f"{subject}: {target}" for target, is_met in targets.items() if not is_met]


def name_verdict(missed: Sequence[str], meets_goal: bool) -> str:
    return "missed" if missed else "goal met" if meets_goal else "met"


def finish(missed: Sequence[str]) -> None:
    """Only a missed requirement fails the run. A missed goal does not."""
    if missed:
        raise SystemExit("\nMissed:\n" + "\n".join(missed))
    print("\nEvery required target is met.")
