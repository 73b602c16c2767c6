"""Times pyth beside its peers, in turns, so that a noisy machine treats them all alike."""

from __future__ import annotations

import statistics
import time
import timeit
from dataclasses import dataclass, field
from typing import Any

PEERS = ("numpy", "torch")
ROUNDS = 7
BATCH_SECONDS = 0.01
# Idle worker threads spin for a while. This lets one library's go to sleep before the next's turn.
SETTLE_SECONDS = 0.004


@dataclass
class Work:
    """One job, as a statement for each contender. "memcpy" is a limit, not a peer."""

    statements: dict[str, str]
    names: dict[str, Any] = field(default_factory=dict)


@dataclass
class Timing:
    seconds: dict[str, float]

    @property
    def ratio(self) -> float:
        """The fastest peer's time over pyth's."""
        return min(self.seconds[p] for p in PEERS if p in self.seconds) / self.seconds["pyth"]


def measure(work: Work, rounds: int = ROUNDS) -> Timing:
    """The median, over the rounds, of each contender's time per call."""
    timers = {who: timeit.Timer(code, globals=work.names) for who, code in work.statements.items()}
    batches = {who: batch_size(timer) for who, timer in timers.items()}
    samples: dict[str, list[float]] = {who: [] for who in timers}
    for _ in range(rounds):
        for who, timer in timers.items():
            time.sleep(SETTLE_SECONDS)
            timer.timeit(batches[who] // 4)
            samples[who].append(timer.timeit(batches[who]) / batches[who])
    return Timing({who: statistics.median(times) for who, times in samples.items()})


def batch_size(timer: timeit.Timer) -> int:
    timer.timeit(1)  # faults the memory in
    calls = 1
    while (elapsed := timer.timeit(calls)) < BATCH_SECONDS / 4:
        calls *= 4
    return max(1, round(calls * BATCH_SECONDS / elapsed))


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3)):
        if seconds < 1000 * scale:
            return f"{seconds / scale:.3g} {unit}" if seconds < 999 * scale else f"999 {unit}"
    return f"{seconds:.3g} s"
