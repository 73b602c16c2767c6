"""Times pyth beside its peers, in turns, so that a noisy machine treats them all alike."""

from __future__ import annotations

import statistics
import time
import timeit
from dataclasses import dataclass, field
from typing import Any

LIMIT = "memcpy"
ROUNDS = 15
BATCH_SECONDS = 0.01
NAP_SECONDS = 0.002


@dataclass
class Work:
    """One job, as a statement for each contender. "memcpy" is a limit, not a peer."""

    statements: dict[str, str]
    names: dict[str, Any] = field(default_factory=dict)


@dataclass
class Timing:
    """Medians over the rounds: of the time per call, and of the fastest peer's over pyth's."""

    seconds: dict[str, float]
    ratio: float


def measure(work: Work, rounds: int = ROUNDS) -> Timing:
    timers = {who: timeit.Timer(code, globals=work.names) for who, code in work.statements.items()}
    batches = {who: batch_size(timer) for who, timer in timers.items()}
    samples: dict[str, list[float]] = {who: [] for who in timers}
    for _ in range(rounds):
        for who, timer in timers.items():
            settle()
            timer.timeit(batches[who] // 4)
            samples[who].append(timer.timeit(batches[who]) / batches[who])
    seconds = {who: statistics.median(times) for who, times in samples.items()}
    fastest = min(seconds.keys() - {"pyth", LIMIT}, key=seconds.__getitem__)
    pairs = zip(samples[fastest], samples["pyth"], strict=True)
    return Timing(seconds, statistics.median(theirs / ours for theirs, ours in pairs))


def settle() -> None:
    """Idle worker threads spin for a while. Wait until the last contender's are asleep."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(NAP_SECONDS)
        if time.process_time() - used < NAP_SECONDS / 4:
            return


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
