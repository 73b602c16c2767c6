"""Continues a text with DistilGPT2."""

import argparse

import torch
import torch.nn.functional as F
from hub import model_file
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

WIDTH, HEADS, LAYERS, CONTEXT, END_OF_TEXT = 768, 12, 6, 1024, 50256


class Projection(nn.Module):
    """A linear layer whose weight is stored transposed, as GPT-2's are."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs))
        self.bias = nn.Parameter(torch.empty(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight.T, self.bias)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attn = nn.ModuleDict(
            {"c_attn": Projection(WIDTH, 3 * WIDTH), "c_proj": Projection(WIDTH, WIDTH)}
        )
        self.mlp = nn.ModuleDict(
            {"c_fc": Projection(WIDTH, 4 * WIDTH), "c_proj": Projection(4 * WIDTH, WIDTH)}
        )

    def forward(self, x: Tensor, cache: Tensor, start: int) -> Tensor:
        """`x` is the whole prompt, or the one token at `start`. The cache has keys and values."""
        end = start + len(x)
        parts = self.attn["c_attn"](self.ln_1(x)).view(len(x), 3, HEADS, -1).permute(1, 2, 0, 3)
        cache[:, :, start:end] = parts[1:]
        keys, values = cache[:, :, :end]
        heads = F.scaled_dot_product_attention(parts[0], keys, values, is_causal=start == 0)
        x = x + self.attn["c_proj"](heads.transpose(0, 1).flatten(1))
        return x + self.mlp["c_proj"](F.gelu(self.mlp["c_fc"](self.ln_2(x)), approximate="tanh"))


class GPT2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wte = nn.Embedding.from_pretrained(torch.empty(END_OF_TEXT + 1, WIDTH))
        self.wpe = nn.Embedding.from_pretrained(torch.empty(CONTEXT, WIDTH))
        self.h = nn.ModuleList(Block() for _ in range(LAYERS))
        self.ln_f = nn.LayerNorm(WIDTH)

    def forward(self, ids: Tensor, caches: Tensor, start: int) -> Tensor:
        """Return the logits of the next token."""
        x = self.wte(ids) + self.wpe.weight[start : start + len(ids)]
        for block, cache in zip(self.h, caches, strict=True):
            x = block(x, cache, start)
        return F.linear(self.ln_f(x[-1]), self.wte.weight)


def continuation(model: GPT2, prompt: list[int], count: int, choices: int) -> list[int]:
    ids, start = list(prompt), 0
    caches = torch.empty(LAYERS, 2, HEADS, len(prompt) + count, WIDTH // HEADS)
    for _ in range(count):
        logits, candidates = model(torch.tensor(ids[start:]), caches, start).topk(choices)
        start = len(ids)
        token = int(candidates[torch.multinomial(logits.softmax(0), 1)])
        if token == END_OF_TEXT:
            break
        ids.append(token)
    return ids


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to learn a language is")
    parser.add_argument("--tokens", type=int, default=40)
    parser.add_argument("--top-k", type=int, default=20, help="1 takes the likeliest token")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    options = parser.parse_args()

    tokenizer = Tokenizer.from_file(model_file(options.model, "tokenizer.json")).compile()
    prompt = tokenizer.encode(options.prompt).ids or [END_OF_TEXT]
    if len(prompt) + options.tokens > CONTEXT:
        parser.error(f"{len(prompt)} + {options.tokens} tokens exceed the model's {CONTEXT}")
    model = GPT2().eval()
    weights = load_file(model_file(options.model, "model.safetensors"))
    state = {key: weights[f"transformer.{key}"] for key in model.state_dict()}
    model.load_state_dict(state, assign=True)
    torch.manual_seed(options.seed)
    with torch.no_grad():
        print(tokenizer.decode(continuation(model, prompt, options.tokens, options.top_k)))


if __name__ == "__main__":
    main()
