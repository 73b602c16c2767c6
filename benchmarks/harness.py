"""Times pyth beside its peers, in turns, so that a noisy machine treats them all alike."""

from __future__ import annotations

import time
import timeit
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

LIMIT = "memcpy"
ROUNDS = 9
# Short, so that some batches escape the pauses of a shared machine.
BATCH_SECONDS = 0.0005
TURN_SECONDS = 0.01
NAP_SECONDS = 0.002
MAX_NAPS = 250


@dataclass
class Work:
    """One job, as a statement for each contender. "memcpy" is a limit, not a peer."""

    statements: dict[str, str]
    names: dict[str, Any] = field(default_factory=dict)
    rounds: int = ROUNDS
    setup: str = "pass"  # runs before each batch, and is not timed
    references: tuple[str, ...] = ()  # contenders that are timed, but set no target
    turn_seconds: float = TURN_SECONDS


@dataclass
class Timing:
    """Each contender's best time per call, and the fastest peer's over pyth's."""

    seconds: dict[str, float]
    ratio: float
    references: dict[str, float]  # the same ratio for each


def measure(work: Work, rounds: int) -> Timing:
    timers = {
        who: timeit.Timer(code, work.setup, globals=work.names)
        for who, code in work.statements.items()
    }
    batches = {who: batch_size(timer) for who, timer in timers.items()}
    seconds = dict.fromkeys(timers, float("inf"))
    for _ in range(rounds):
        for who, timer in timers.items():
            wait_until_idle()
            end = time.perf_counter() + work.turn_seconds
            while time.perf_counter() < end:
                seconds[who] = min(seconds[who], timer.timeit(batches[who]) / batches[who])
    peers = [best for who, best in seconds.items() if who not in ("pyth", LIMIT, *work.references)]
    references = {who: seconds[who] / seconds["pyth"] for who in work.references}
    return Timing(seconds, min(peers) / seconds["pyth"], references)


def wait_until_idle() -> None:
    """Idle worker threads spin for a while. Wait until the last contender's are asleep."""
    for _ in range(MAX_NAPS):
        if running_threads() == 1:
            return
        time.sleep(NAP_SECONDS)


def running_threads() -> int:
    """From their states, since another thread's CPU time is only updated at each clock tick."""
    records = [path.read_text() for path in Path("/proc/self/task").glob("*/stat")]
    return sum(record.rpartition(")")[2].split()[0] == "R" for record in records)


def batch_size(timer: timeit.Timer) -> int:
    calls = 1
    while (elapsed := min(timer.repeat(2, calls))) < BATCH_SECONDS / 4:
        calls *= 4
    return max(1, round(calls * BATCH_SECONDS / elapsed))


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3)):
        if seconds < 1000 * scale:
            return f"{seconds / scale:.3g} {unit}" if seconds < 999 * scale else f"999 {unit}"
    return f"{seconds:.3g} s"
