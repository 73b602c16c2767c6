"""Samples text from a torch-rnn checkpoint: python examples/torch_rnn.py checkpoint.t7"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from typing import Any

import pyth


def vocabulary(record: pyth.Record) -> list[str]:
    """Token i is at position i - 1. A vocabulary that came from JSON may have text for keys."""
    table = record.idx_to_token
    tokens = table if isinstance(table, list) else [table[key] for key in sorted(table, key=int)]
    if len(tokens) != record.get("vocab_size", len(tokens)):
        raise ValueError(f"the model has {record.vocab_size} tokens, but names {len(tokens)}")
    return list(map(str, tokens))


def sample(model: Any, start: list[int], count: int, temperature: float) -> Iterator[int]:
    """Tokens count from 1, as in Torch7."""
    pyth.torch7.carry_state(model)
    pyth.torch7.reset_state(model)
    tokens = start
    for _ in range(count):
        scores = model(pyth.tensor([tokens]))[0, -1].double()
        if temperature == 0:
            choice = scores.argmax()
        else:
            choice = pyth.multinomial(((scores - scores.max()) / temperature).softmax(0), 1)
        tokens = [int(choice) + 1]
        yield tokens[0]


def shown(text: str) -> str:
    """Joins the bytes of a byte-level model, and keeps a file's control codes from the terminal."""
    text = text.encode(errors="surrogateescape").decode(errors="replace").replace("\r\n", "\n")
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--start", default="", help="text to continue")
    parser.add_argument("--length", type=int, default=1000, help="of the new text, in tokens")
    parser.add_argument("--temperature", type=float, default=0.7, help="0 takes the likeliest")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not options.temperature >= 0:
        parser.error(f"the temperature must be 0 or more, got {options.temperature}")

    try:
        checkpoint = pyth.load(options.checkpoint)
        record = checkpoint.get("model") if isinstance(checkpoint, dict) else checkpoint
        if not isinstance(record, pyth.Record) or "idx_to_token" not in record:
            parser.error(f"{options.checkpoint} holds no torch-rnn language model")
        model = pyth.torch7.to_module(record)
        tokens = vocabulary(record)
        pyth.manual_seed(options.seed)
    except (OSError, OverflowError, ValueError) as error:
        parser.error(str(error))

    numbers = {token: number for number, token in enumerate(tokens, 1)}
    given = options.start
    if not set(given) <= set(numbers) and all(len(os.fsencode(token)) == 1 for token in tokens):
        given = os.fsencode(given).decode("ascii", "surrogateescape")  # a byte-level model
    if unknown := sorted(set(given) - set(numbers)):
        parser.error(f"the model's vocabulary lacks {unknown}")
    # With no text to continue, the model starts as it would on a new line.
    start = [numbers[c] for c in given] or [numbers.get("\n", 1)]
    with pyth.no_grad():
        new = [tokens[i - 1] for i in sample(model, start, options.length, options.temperature)]
    sys.stdout.buffer.write(f"{shown(options.start + ''.join(new))}\n".encode())


if __name__ == "__main__":
    main()
