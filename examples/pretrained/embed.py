"""Embeds sentences with MiniLM, and prints how similar each pair is."""

import argparse

import torch
import torch.nn.functional as F
from hub import model_file
from safetensors.torch import load_file
from tokenizers import Padding, Tokenizer, Truncation
from torch import Tensor, nn

WIDTH, HEADS, LAYERS, MAX_TOKENS = 384, 12, 6, 256
SENTENCES = ["A man is playing a guitar.", "Someone makes music.", "The stock market fell today."]


class Embeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.word_embeddings = nn.Embedding(30522, WIDTH)
        self.position_embeddings = nn.Embedding(512, WIDTH)
        self.token_type_embeddings = nn.Embedding(2, WIDTH)
        self.LayerNorm = nn.LayerNorm(WIDTH, eps=1e-12)

    def forward(self, ids: Tensor) -> Tensor:
        places = self.position_embeddings.weight[: ids.size(1)]
        x = self.word_embeddings(ids) + self.token_type_embeddings.weight[0] + places
        return self.LayerNorm(x)


class Output(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.dense = nn.Linear(inputs, WIDTH)
        self.LayerNorm = nn.LayerNorm(WIDTH, eps=1e-12)

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return self.LayerNorm(self.dense(x) + residual)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        projections = {name: nn.Linear(WIDTH, WIDTH) for name in ("query", "key", "value")}
        parts = {"self": nn.ModuleDict(projections), "output": Output(WIDTH)}
        self.attention = nn.ModuleDict(parts)
        self.intermediate = nn.ModuleDict({"dense": nn.Linear(WIDTH, 4 * WIDTH)})
        self.output = Output(4 * WIDTH)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            project(x).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for project in self.attention["self"].values()
        )
        heads = F.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        x = self.attention["output"](heads.transpose(1, 2).flatten(2), x)
        return self.output(F.gelu(self.intermediate["dense"](x)), x)


class MiniLM(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embeddings = Embeddings()
        self.encoder = nn.ModuleDict({"layer": nn.ModuleList(Layer() for _ in range(LAYERS))})

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        x = self.embeddings(ids)
        for layer in self.encoder["layer"]:
            x = layer(x, mask)
        return F.normalize((x * mask[..., None]).sum(1))  # the direction of the tokens' mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    options = parser.parse_args()

    model = MiniLM().eval()
    weights = load_file(model_file(options.model, "model.safetensors"))
    model.load_state_dict({key: weights[key] for key in model.state_dict()}, assign=True)
    tokenizer = Tokenizer.from_file(model_file(options.model, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = Padding(), Truncation(max_length=MAX_TOKENS)
    encodings = tokenizer.compile().encode_batch(options.sentences)
    ids = torch.tensor([each.ids for each in encodings])
    mask = torch.tensor([each.attention_mask for each in encodings]).bool()
    with torch.no_grad():
        vectors = model(ids, mask)
    for sentence, row in zip(options.sentences, (vectors @ vectors.T).tolist(), strict=True):
        print(*(f"{similarity:8.5f}" for similarity in row), "", sentence)


if __name__ == "__main__":
    main()
