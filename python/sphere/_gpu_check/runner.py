"""Runs the parts of the check in turn, each in processes of its own that may hang or crash."""

import argparse
import contextlib
import json
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sphere
from sphere._gpu_check.records import FAILED, MARK, OK, UNFINISHED

# This leaves twenty seconds of eight minutes for the start and the end.
_SECONDS = 460
_KEPT_LINES = 60


@dataclass(frozen=True)
class Part:
    """Its commands run side by side, with `share` of the time and what earlier parts have left.

    A part that is `long` need not finish, so its time-out is no failure.
    """

    name: str
    share: float
    commands: Sequence[Sequence[str]]
    is_long: bool = False


def run_module(name: str, arguments: argparse.Namespace, *words: str) -> list[str]:
    return [sys.executable, "-u", "-m", name, *["--small"] * arguments.small, *words]


def list_parts(arguments: argparse.Namespace) -> list[Part]:
    graphs = [str(path.resolve()) for path in arguments.graphs]
    return [
        Part("smoke", 0.1, [run_module("sphere._gpu_check.smoke", arguments)]),
        Part("torch", 0.2, [run_module("sphere._gpu_check.layers", arguments)]),
        Part("bench", 0.35, [run_module("sphere._gpu_check.bench", arguments, *graphs)]),
    ]


class Report:
    """Prints each record as it comes, and keeps a file that is complete at every moment."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, threading.Lock()
        self.records: list[dict[str, Any]] = []
        self.verdict = UNFINISHED
        self.save()

    def add(self, part: str, record: dict[str, Any]) -> None:
        with self.lock:
            self.records.append({"part": part} | record)
            print(f"{record['status']:10} {part}: {record['name']}: {record['text']}", flush=True)
            self.save()

    def save(self) -> None:
        about = {"sphere": sphere.__version__, "python": platform.python_version()}
        content = about | {"verdict": self.verdict, "records": self.records}
        staged = self.path.with_name(self.path.name + ".part")
        staged.write_text(json.dumps(content, indent=1) + "\n")
        staged.replace(self.path)


def _start(command: Sequence[str]) -> subprocess.Popen[str]:
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    )


def _stop(process: subprocess.Popen[str]) -> None:
    # Its children go too, since they hold the pipe and the GPU.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _follow(part: Part, process: subprocess.Popen[str], seconds: float, report: Report) -> None:
    is_late = threading.Event()

    def time_out() -> None:
        is_late.set()
        _stop(process)

    timer, lines, has_records = threading.Timer(seconds, time_out), [], False
    timer.start()
    try:
        for line in process.stdout or ():
            if line.startswith(MARK) and line.endswith("\n"):
                report.add(part.name, json.loads(line.removeprefix(MARK)))
                has_records = True
            else:
                lines.append(line.rstrip())
        code = process.wait()
    finally:
        timer.cancel()
        _stop(process)

    def add_ending(name: str, status: str, how: str) -> None:
        text = "\n".join([how, *lines[-_KEPT_LINES:]]).strip()
        report.add(part.name, {"name": name, "status": status, "text": text})

    if is_late.is_set():
        status = UNFINISHED if part.is_long else FAILED
        add_ending("time-out", status, f"stopped after {seconds:.0f} s")
    elif code != 0 or not has_records:
        add_ending("process", FAILED, f"ended with status {code}")


def _run_part(part: Part, seconds: float, report: Report) -> None:
    processes = [_start(command) for command in part.commands]
    with ThreadPoolExecutor(len(processes)) as pool:
        try:
            list(pool.map(lambda process: _follow(part, process, seconds, report), processes))
        except KeyboardInterrupt:
            # Ctrl-C does not reach the processes, which are in groups of their own.
            for process in processes:
                if process.returncode is None:
                    _stop(process)
            raise


def run_parts(parts: Sequence[Part], arguments: argparse.Namespace) -> int:
    parts = [part for part in parts if part.name in (arguments.part or [part.name])]
    try:
        report = Report(arguments.report)
    except OSError as error:
        sys.exit(f"cannot write the report {arguments.report}: {error.strerror}")
    deadline, total = time.monotonic(), sum(part.share for part in parts)
    for part in parts:
        deadline += arguments.seconds * part.share / total
        seconds = deadline - time.monotonic()
        print(f"running {part.name}, for at most {seconds:.0f} s", flush=True)
        _run_part(part, seconds, report)
        if any(each["name"] == "device" and each["status"] != OK for each in report.records):
            break

    def list_names(status: str) -> str:
        names = [f"{r['part']} ({r['name']})" for r in report.records if r["status"] == status]
        return ", ".join(dict.fromkeys(names))

    report.verdict = FAILED if list_names(FAILED) else OK
    report.save()
    for status in (UNFINISHED, FAILED):
        if names := list_names(status):
            print(f"{status}: {names}")
    print(f"verdict: {report.verdict}; the report is in {arguments.report}")
    return int(report.verdict != OK)


def make_parser(name: str, parts: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(name, description="Checks and times sphere on this GPU.")
    parser.add_argument("--part", action="append", choices=parts, help="run only this part")
    parser.add_argument("--report", type=Path, default="gpu-check.json", help="the JSON report")
    parser.add_argument("--seconds", type=float, default=_SECONDS, help="the time for all parts")
    parser.add_argument(
        "--small",
        action="store_true",
        help="rehearse with tiny workloads, and on the CPU where PyTorch has no GPU",
    )
    parser.add_argument("graphs", nargs="*", type=Path, help="time these instead of the benchmarks")
    return parser


def main() -> int:
    arguments = make_parser("sphere-gpu-check", ["smoke", "torch", "bench"]).parse_args()
    return run_parts(list_parts(arguments), arguments)
