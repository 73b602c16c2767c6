"""Hooks around a module's call and its backward pass."""

from support.layers import error_of, same_in_pytorch


def product(m):
    class Product(m.nn.Module):
        def forward(self, a, b, scale=1):
            return a * b * scale, "label", a.exp()

    return Product()


@same_in_pytorch
def test_forward_hooks_run_in_order_and_replace_values(m):
    layer, seen, x = product(m), [], m.ones(2)
    everywhere = m.nn.modules.module
    handles = [
        layer.register_forward_pre_hook(lambda _, args: (args[0] + 1, args[1])),
        layer.register_forward_pre_hook(
            lambda _, args, kwargs: ((args[0] * 3, args[1]), {"scale": 2}),
            with_kwargs=True,
            prepend=True,
        ),
        layer.register_forward_hook(lambda _, args, output: output[0]),
        layer.register_forward_hook(lambda _, *rest: seen.append(rest), with_kwargs=True),
        layer.register_forward_hook(lambda _, *rest: seen.append(rest), prepend=True),
        everywhere.register_module_forward_pre_hook(lambda _, args: seen.append(args)),
        everywhere.register_module_forward_hook(lambda *_: seen.append("global")),
    ]
    while handles:
        with handles.pop():
            result = layer(x, x)
        yield result, seen
    yield layer(x, x), len(layer._forward_hooks), len(layer._forward_hooks_with_kwargs)


@same_in_pytorch
def test_only_some_hooks_run_after_an_error(m):
    layer, seen = product(m), []
    layer.register_forward_hook(lambda *_: seen.append("usual"))
    layer.register_forward_hook(lambda _, *rest: seen.append(rest), always_call=True)
    yield error_of(layer, None, None), seen


@same_in_pytorch
def test_full_backward_hooks(m):
    layer, seen = product(m), []
    layer.register_full_backward_pre_hook(lambda _, grads: (grads[0] * 2, *grads[1:]))
    layer.register_full_backward_hook(lambda _, *grads: seen.append(grads))
    layer.register_full_backward_hook(lambda _, grads, __: (grads[0] + 1, grads[1]))
    a, b = m.rand(2, requires_grad=True), m.rand(2)
    first, _, second = layer(a * 1, b)
    (first + second).sum().backward()
    yield seen, a.grad, error_of(layer.register_backward_hook, print)
    with m.no_grad():
        yield layer(a, b)[0].requires_grad


@same_in_pytorch
def test_a_backward_hook_runs_when_no_input_has_a_gradient(m):
    layer, seen = m.nn.Linear(2, 2), []
    layer.register_full_backward_hook(lambda _, *grads: seen.append(grads))
    layer(m.ones(2)).t().square().sum().backward()
    yield seen, layer.weight.grad


@same_in_pytorch
def test_the_older_backward_hooks_allow_changes_in_place(m):
    class Square(m.nn.Module):
        def forward(self, x):
            return x.pow_(2)

    layer, seen, x = Square(), [], m.randn(4, requires_grad=True)
    layer.register_backward_hook(lambda _, *grads: seen.append(grads))
    layer.register_backward_hook(lambda _, grads, __: (grads[0].clamp(min=0),))
    layer(x * 1).mul_(3).sum().backward()
    yield seen, x.grad
