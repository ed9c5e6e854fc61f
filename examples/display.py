"""Draws a progress bar and a plot of the loss, without needing a plotting package."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np


def show_progress(done: int, total: int, loss: float) -> None:
    """Redraws the progress bar on a terminal. Anywhere else, it prints only the finished bar."""
    if sys.stderr.isatty() or done == total:
        bar = ("#" * (30 * done // total)).ljust(30, ".")
        end = "\n" if done == total else "\r"
        print(f"[{bar}] step {done} of {total}, loss {loss:.3f}", end=end, file=sys.stderr)


def plot_losses(path: Path, title: str, losses: Sequence[float]) -> None:
    """Writes an SVG file, with the loss of each step and its mean over the last twenty."""
    top = max(filter(np.isfinite, losses), default=1.0)
    means = [float(np.mean(losses[max(0, i - 19) : i + 1])) for i in range(len(losses))]
    parts = [
        "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='400' font-size='13'",
        " font-family='sans-serif'><rect width='640' height='400' fill='white'/>",
        f"<text x='70' y='22'>{title}</text><text x='315' y='385'>step</text>",
    ]
    for share in np.linspace(0, 1, 6):
        x, y = 70 + 520 * share, 340 - 300 * share
        parts += [
            f"<path d='M70 {y}H590' stroke='#eee'/>",
            f"<text x='25' y='{y + 4}'>{share * top:.2f}</text>",
            f"<text x='{x}' y='362' text-anchor='middle'>{share * len(losses):g}</text>",
        ]
    for curve, colour in ((losses, "#bde"), (means, "#16b")):
        points = " ".join(
            f"{70 + 520 * i / len(losses):.1f},{340 - 300 * loss / top:.1f}"
            for i, loss in enumerate(curve)
            if np.isfinite(loss)
        )
        parts.append(f"<polyline fill='none' stroke='{colour}' points='{points}'/>")
    path.write_text("\n".join([*parts, "</svg>\n"]))
