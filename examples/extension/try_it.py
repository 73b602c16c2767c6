"""Checks the installed extensions against NumPy."""

import kernels
import numpy as np
import smoothing

import pyth

view = pyth.FloatTensor(2000, 300).uniform_().t()[:, ::2]
smooth = smoothing.moving_average(view, 5)
np.testing.assert_allclose(smooth, view.unfold(1, 5, 1).numpy().mean(axis=-1), rtol=1e-5)
print(f"smoothed size {tuple(view.shape)} with strides {view.stride()} to {tuple(smooth.shape)}")

for dtype in pyth.int16, pyth.float16, pyth.float64:
    values = (pyth.randn(4, 5) * 5).to(dtype).t()
    expected = np.where(abs(values.numpy()) <= 2, 0, values.numpy())
    np.testing.assert_array_equal(kernels.dead_zone(values, 2).numpy(), expected)
print(f"one kernel serves every type and shape: {kernels.dead_zone(pyth.tensor(7), 2)!r}")

mean = pyth.ones(3)
loss = (pyth.ones(3, requires_grad=True) * mean).sum()
np.testing.assert_array_equal(kernels.blend_(mean, pyth.full((3,), 5.0), 0.25), [2, 2, 2])
np.testing.assert_raises_regex(RuntimeError, "saved", loss.backward)
np.testing.assert_raises_regex(ValueError, "got 1.5", kernels.blend_, mean, mean, 1.5)
print("a C helper's errors are exceptions, and a backward pass notices its writes")
