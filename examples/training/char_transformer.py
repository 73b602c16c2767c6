"""Trains a small transformer to predict a text's next character, and samples from it."""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH, HEADS, LAYERS, CONTEXT, BATCH = 128, 4, 4, 64, 16


class Block(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.projections = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.output = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Dropout(dropout))
        self.feedforward = nn.Sequential(
            *(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU()),
            *(nn.Linear(4 * WIDTH, WIDTH), nn.Dropout(dropout)),
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = self.projections(x).split(WIDTH, dim=2)
        query, key, value = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
        heads = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.output(heads.transpose(1, 2).flatten(2))
        return x + self.feedforward(x)


class Transformer(nn.Module):
    def __init__(self, characters: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.characters = nn.Embedding(characters, WIDTH)
        self.places = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block(dropout) for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, characters))

    def forward(self, ids: Tensor) -> Tensor:
        x = self.characters(ids) + self.places(torch.arange(ids.size(1)))
        return self.head(self.blocks(x))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, nargs="?", default=Path(__file__))
    parser.add_argument("--steps", type=int, default=500)
    options = parser.parse_args()
    text = options.text.read_text("utf-8-sig", errors="replace")
    if len(text) <= CONTEXT:
        parser.error(f"{options.text} has {len(text)} characters, and needs over {CONTEXT}")

    torch.manual_seed(0)
    alphabet = sorted(set(text))
    codes = {character: code for code, character in enumerate(alphabet)}
    windows = torch.tensor([codes[character] for character in text]).unfold(0, CONTEXT + 1, 1)
    model = Transformer(len(alphabet))
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    for step in range(1, options.steps + 1):
        batch = windows[torch.randint(len(windows), (BATCH,))]
        loss = F.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.4f}")

    model.eval()
    ids = windows[0, :1]
    with torch.no_grad():
        for _ in range(200):
            chances = model(ids[None, -CONTEXT:])[0, -1].softmax(0)
            ids = torch.cat([ids, torch.multinomial(chances, 1)])
    print("".join(alphabet[code] for code in ids.tolist()))


if __name__ == "__main__":
    main()
