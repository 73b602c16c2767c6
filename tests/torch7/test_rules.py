"""The rules that no recording shows, against NumPy and mathematics."""

import copy

import numpy as np
import pytest
from support.torch7 import assert_agrees, case, graph, layer, moved

import pyth
from pyth.torch7 import to_module

RNG = np.random.default_rng(0)


def values(*shape):
    return RNG.normal(size=shape)


def run(record, x, library, training=False):
    given = [library.tensor(each) for each in x] if isinstance(x, list) else library.tensor(x)
    return to_module(record, library=library).train(training)(given)


def window(size, step, pad=0, **others):
    return {
        f"{name}{axis}": n
        for name, n in {"k": size, "d": step, "pad": pad}.items()
        for axis in "HW"
    } | others


def test_mean_without_size_average_is_a_mean(library):
    x = values(3, 4)
    assert_agrees(run(layer("Mean", dimension=2), x, library), x.mean(1))


def test_a_convolution_without_stride_or_padding(library):
    x, weight = values(2, 2, 4), values(3, 12)
    record = layer("SpatialConvolutionMM", weight=pyth.tensor(weight), kH=2, kW=3)
    patches = np.stack([x[:, :, :3].ravel(), x[:, :, 1:].ravel()], 1)
    assert_agrees(run(record, x, library), (weight @ patches)[:, None])


def test_fractional_padding_is_truncated_and_zero_is_true(library):
    x = values(1, 4, 4)
    record = layer("SpatialAveragePooling", **window(2, 2, 0.5, divide=0))
    assert_agrees(run(record, x, library), x.reshape(1, 2, 2, 2, 2).mean((2, 4)))


def test_the_oldest_subsampling_has_a_weight_for_each_position(library):
    x = values(2, 2, 4)
    weight, bias = pyth.tensor([3.0, 5.0]).double(), pyth.tensor([1.0, 2.0]).double()
    repeated = weight.view(2, 1, 1).repeat(1, 2, 2)
    record = layer("SpatialSubSampling", weight=repeated, bias=bias, **window(2, 2))
    sums = x.reshape(2, 1, 2, 2, 2).sum((2, 4))
    assert_agrees(run(record, x, library), sums * [[[3]], [[5]]] + [[[1]], [[2]]])
    assert pyth.state_dict(record)["weight"].tolist() == [3, 5]


def test_spatial_padding_without_its_later_fields(library):
    x = values(2, 2, 3)
    record = layer("SpatialPadding", pad_l=1, pad_r=0, pad_t=0, pad_b=2)
    assert_agrees(run(record, x, library), np.pad(x, ((0, 0), (0, 2), (1, 0))))


def test_prelu_of_one_image_in_older_releases(library):
    x, slopes = values(3, 4, 5), values(3)
    record = layer("PReLU", weight=pyth.tensor(slopes), nOutputPlane=3)
    assert_agrees(run(record, x, library), np.where(x > 0, x, x * slopes[:, None, None]))


@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 3, 4, 5)])
def test_cudnns_softmax_covers_whole_images(shape, library):
    x = values(*shape)
    expected = np.exp(x) / np.exp(x).sum((-3, -2, -1), keepdims=True)
    assert_agrees(run(layer("cudnn.SoftMax"), x, library), expected)
    assert_agrees(run(layer("cudnn.LogSoftMax"), x, library), np.log(expected))


def test_cudnns_ceil_mode_keeps_a_window_in_the_padding(library):
    x, fields = values(1, 3, 4), window(2, 2, 1, ceil_mode=True)
    padded = np.pad(x, ((0, 0), (1, 2), (1, 1)), constant_values=-np.inf)
    expected = padded.reshape(1, 3, 2, 3, 2).max((2, 4))
    assert_agrees(run(layer("cudnn.SpatialMaxPooling", **fields), x, library), expected)
    assert_agrees(run(layer("SpatialMaxPooling", **fields), x, library), expected[:, :2])


def test_weight_norm_of_a_temporal_convolution(library):
    x, v, g = values(3, 2), values(4, 6), values(4, 1)
    inner = layer("TemporalConvolution", kW=3, inputFrameSize=2)
    fields = {"v": pyth.tensor(v), "g": pyth.tensor(g), "viewOut": pyth.LongStorage([4, 6])}
    weight = v * g / np.sqrt((v * v).sum(1, keepdims=True) + 1e-4)
    found = run(layer("WeightNorm", inner, outputDim=1, **fields), x, library)
    assert_agrees(found, (weight @ x.ravel())[None])


def test_older_estimators_take_one_image_at_a_time(library):
    x = values(2, 3, 4, 4)
    estimator = layer("Sequential", layer("Sum", dimension=1), layer("Replicate", nfeatures=3))
    record = layer("SpatialSubtractiveNormalization", meanestimator=estimator)
    assert_agrees(run(record, x, library), x - x.mean(1, keepdims=True))


def test_inception_takes_one_image(library):
    recording = case("Inception defaults")
    found = to_module(recording["module"], library=library)(moved(recording["input"][1], library))
    assert_agrees(found, recording["output"][1])


@pytest.mark.parametrize("name", ["Serial", "DataParallelTable", "TrimZero"])
def test_wrappers_run_their_first_layer(name, library):
    x, clones = values(2, 3), [layer("Exp")] * (name == "DataParallelTable")
    assert_agrees(run(layer(name, layer("Exp"), *clones, nInputDim=1), x, library), np.exp(x))


@pytest.mark.parametrize(
    ("record", "training", "kept"),
    [
        (layer("Dropout", p=0.75, v2=True), True, 4),
        (layer("Dropout", p=0.75), True, 1),
        (layer("Dropout", p=0.75, v2=True, stochastic_inference=True), False, 4),
        (layer("SpatialDropout", p=0.75), True, 1),
        (layer("SpatialDropout", p=0.75, stochastic_inference=True), False, 1),
    ],
)
def test_random_dropout(record, training, kept, library):
    library.manual_seed(0)
    found = run(record, np.ones((2000, 2, 2)), library, training).numpy()
    assert set(found.ravel()) == {0, kept}
    assert (found == 0).mean() == pytest.approx(0.75, abs=0.04)
    assert (found.min((1, 2)) == found.max((1, 2))).all() == ("Spatial" in record.name)


def test_noise_in_training(library):
    library.manual_seed(0)
    found = run(layer("WhiteNoise", mean=2, std=3), np.zeros(20000), library, True).numpy()
    assert (found.mean(), found.std()) == pytest.approx((2, 3), abs=0.1)
    totals = {
        run(layer("TotalDropout", p=0.5), np.ones(3), library, True).sum().item() for _ in range(30)
    }
    assert totals == {0, 3}


def total_variation(x):
    corner = x[..., :-1, :-1]
    return ((corner - x[..., :-1, 1:]) ** 2 + (corner - x[..., 1:, :-1]) ** 2).sum() / 2


@pytest.mark.parametrize(
    ("record", "loss"),
    [
        (layer("GradientReversal", **{"lambda": 0.5}), lambda x: -0.5 * x.sum()),
        (layer("ZeroGrad"), lambda x: 0 * x.sum()),
        (layer("L1Penalty", l1weight=3, sizeAverage=True), lambda x: x.sum() + 3 * x.abs().mean()),
        (layer("TotalVariation", strength=3), lambda x: x.sum() + 3 * total_variation(x)),
    ],
)
def test_layers_that_change_the_gradient(record, loss, library):
    x = library.tensor(values(2, 2, 3, 4), requires_grad=True)
    (found,) = library.autograd.grad(to_module(record, library=library)(x).sum(), x)
    assert_agrees(found, library.autograd.grad(loss(x), x)[0])


def test_a_root_has_no_gradient_at_zero(library):
    x = library.tensor([0.0, 4.0], requires_grad=True)
    to_module(layer("Sqrt"), library=library)(x).sum().backward()
    assert x.grad.tolist() == [0, 0.25]


def test_graph_nodes_keep_their_names(library):
    names = [
        "decoder",
        "decoder",
        "a.b",
        "forward",
        "in",
        '"); x("',
        None,
        "7",
        "steps",
        "_modules",
    ]
    nodes = [
        ({"module": layer("AddConstant", constant_scalar=2**i), "annotations": {"name": name}}, i)
        for i, name in enumerate(names)
    ]
    module = to_module(graph(*nodes), library=library)
    assert [name for name, _ in module.named_children()] == [
        *("decoder", "decoder_1", "a_b", "forward_", "in_", "node___ x__"),
        *("6", "7", "steps_", "node_modules"),
    ]
    assert module(library.zeros(1)).item() == 1023


@pytest.mark.parametrize("scale", [3, 25, 41])
def test_nearest_upsampling_repeats_each_pixel(scale, library):
    x = values(1, 1, 70)
    found = run(layer("SpatialUpSamplingNearest", scale_factor=scale), x, library)
    assert_agrees(found, x.repeat(scale, 1).repeat(scale, 2))


def test_cudnns_average_pooling_always_divides(library):
    x, record = values(1, 2, 2), layer("cudnn.SpatialAveragePooling", **window(2, 2, divide=False))
    assert_agrees(run(record, x, library), x.mean(keepdims=True))


def test_variants_that_projects_wrote_for_themselves(library):
    x = values(1, 2, 3, 4)
    assert_agrees(run(layer("LeakyReLU", negative_scale=0.1), x, library), np.maximum(x, x / 10))
    found = run(layer("InstanceNormalization", affine=False, nOutput=2, eps=0.5), x, library)
    mean, variance = x.mean((2, 3), keepdims=True), x.var((2, 3), keepdims=True)
    assert_agrees(found, (x - mean) / np.sqrt(variance + 0.5))


def test_joined_tensors_may_differ_in_trailing_ones(library):
    x, y = values(2, 3), values(2, 4, 1, 1)
    found = run(layer("JoinTable", dimension=2), [x, y], library)
    assert_agrees(found, np.concatenate([x, y[..., 0, 0]], 1))


def test_an_infinite_rank_never_means_a_batch(library):
    x = values(2, 3)
    assert_agrees(run(layer("Replicate", nfeatures=2, ndim=np.inf), x, library), np.stack([x, x]))


def test_batch_normalization_without_a_bias(library):
    x, (weight, mean) = values(2, 3), values(2, 3)
    tensors = {"weight": weight, "running_mean": mean, "running_std": np.full(3, 0.5)}
    record = layer("BatchNormalization", **{name: pyth.tensor(v) for name, v in tensors.items()})
    assert_agrees(run(record, x, library), (x - mean) * 0.5 * weight)


def test_only_the_first_batch_normalization_must_take_a_single_sample(library):
    recording = case("residual net")
    module = to_module(recording["module"], library=library)
    norms = [type(each) for each in module.modules() if isinstance(each, library.nn.BatchNorm2d)]
    assert [kind is library.nn.BatchNorm2d for kind in norms] == [False] + [True] * 5
    assert_agrees(module(moved(recording["input"][0], library)), recording["output"][:1])

    norm = case("SpatialBatchNormalization single")["module"]
    record = layer("Sequential", norm, layer("Select", dimension=1, index=1), copy.copy(norm))
    assert run(record, np.ones((3, 2, 2), np.float32), library).shape == (1, 3, 2, 2)
