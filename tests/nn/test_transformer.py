"""Multi-head attention and the transformer's layers, against PyTorch's from the same seed."""

import pytest
from support.layers import check_layer
from support.oracle import assert_matches, ours, torch

import pyth

pytestmark = pytest.mark.filterwarnings("ignore:.*(nested.tensor|mismatched)")


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def padding(*lengths):
    return torch.arange(5) >= torch.tensor(lengths)[:, None]


def future(size):
    return torch.ones(size, size, dtype=torch.bool).triu(1)


@pytest.mark.parametrize("need_weights", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dropout": 0.3, "batch_first": True},
        {"kdim": 3, "vdim": 6, "bias": False},
        {"add_bias_kv": True, "add_zero_attn": True, "dropout": 0.2},
    ],
)
def test_multihead_attention(options, need_weights):
    shapes = (4, 3, 8), (5, 3, options.get("kdim", 8)), (5, 3, options.get("vdim", 8))
    inputs = [noise(*shape) for shape in shapes]
    if "batch_first" in options:
        inputs = [input.transpose(0, 1).contiguous() for input in inputs]
    masks = {"key_padding_mask": padding(5, 2, 4), "attn_mask": noise(6, 4, 5)}
    check_layer(
        lambda nn: nn.MultiheadAttention(8, 2, **options),
        *inputs,
        need_weights=need_weights,
        **masks,
    )


def test_multihead_attention_without_a_batch():
    masks = {"key_padding_mask": padding(3)[0], "attn_mask": future(5)}
    inputs = noise(5, 8), noise(5, 8) * 2, noise(5, 8) + 1
    check_layer(
        lambda nn: nn.MultiheadAttention(8, 4), *inputs, average_attn_weights=False, **masks
    )


def test_static_keys_and_values():
    x, static = noise(4, 3, 8), noise(6, 7, 4)
    arguments = x, x, x, 8, 2, noise(24, 8), None, None, None, True, 0.0, noise(8, 8), None
    expected = torch.nn.functional.multi_head_attention_forward(
        *arguments, static_k=static, static_v=-static
    )
    actual = pyth.nn.functional.multi_head_attention_forward(
        *ours(arguments), static_k=ours(static), static_v=ours(-static)
    )
    assert_matches(actual, expected)


OPTIONS = [{}, {"batch_first": True}, {"norm_first": True, "activation": "gelu", "bias": False}]


def sequences(length, options):
    return noise(3, length, 8) if "batch_first" in options else noise(length, 3, 8)


@pytest.mark.parametrize("options", OPTIONS)
def test_the_encoder(options):
    def layer(nn):
        return nn.TransformerEncoderLayer(8, 2, 16, **options)

    x = sequences(5, options)
    check_layer(layer, x, src_key_padding_mask=padding(5, 2, 4))
    check_layer(lambda nn: nn.TransformerEncoder(layer(nn), 2), x, mask=future(5))


@pytest.mark.parametrize("options", OPTIONS)
def test_the_decoder(options):
    def layer(nn):
        return nn.TransformerDecoderLayer(8, 2, 16, **options)

    inputs = sequences(4, options), sequences(5, options)
    check_layer(layer, *inputs, memory_mask=noise(4, 5))
    check_layer(lambda nn: nn.TransformerDecoder(layer(nn), 2), *inputs, tgt_mask=future(4))


@pytest.mark.parametrize("options", OPTIONS)
def test_the_whole_transformer(options):
    mask = torch.nn.Transformer.generate_square_subsequent_mask(4)
    assert_matches(pyth.nn.Transformer.generate_square_subsequent_mask(4), mask)
    check_layer(
        lambda nn: nn.Transformer(8, 2, 1, 2, 16, **options),
        sequences(5, options),
        sequences(4, options),
        tgt_mask=mask,
        src_key_padding_mask=padding(5, 2, 4),
        memory_key_padding_mask=padding(5, 2, 4),
    )


@pytest.mark.parametrize("options", [{}, {"norm_first": True}])
@pytest.mark.parametrize("mask", [padding(5, 2, 4), padding(3, 2, 4), padding(5, 2, 4).flip(1)])
def test_padded_positions_in_inference(mask, options):
    def encode(library, *inputs):
        library.manual_seed(0)
        layer = library.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **options)
        with library.no_grad():
            return library.nn.TransformerEncoder(layer, 2).eval()(inputs[0], None, inputs[1])

    inputs = noise(3, 5, 8), mask
    assert_matches(encode(pyth, *ours(inputs)), encode(torch, *inputs))


def test_bad_arguments():
    layer, x = pyth.nn.MultiheadAttention(8, 2), pyth.ones(4, 3, 8)
    for call, message in [
        (lambda: pyth.nn.MultiheadAttention(7, 2), "got 7 and 2"),
        (lambda: pyth.nn.TransformerEncoderLayer(8, 2, activation="elu"), "got 'elu'"),
        (lambda: layer(x, x[:, :2], x[:, :2]), r"got \(4, 3, 8\), \(4, 2, 8\)"),
        (lambda: layer(x[..., :6], x, x), "8 features"),
        (lambda: layer(x, x, x, pyth.ones(4, 3)), r"key_padding_mask of shape \(3, 4\)"),
        (lambda: layer(x, x, x, attn_mask=pyth.ones(3, 4, 4)), r"\(4, 4\) or \(6, 4, 4\)"),
        (lambda: layer(x, x, x, None, False, x[0], is_causal=True), r"got \(3, 8\)"),
        (lambda: layer(x, x, x, is_causal=True), "is_causal describes attn_mask"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
