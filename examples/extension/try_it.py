"""Checks the installed extension against NumPy, on a strided view."""

import numpy as np
import smoothing

import pyth

view = pyth.FloatTensor(2000, 300).uniform_().t()[:, ::2]
smooth = smoothing.moving_average(view, 5)
np.testing.assert_allclose(smooth, view.unfold(1, 5, 1).numpy().mean(axis=-1), rtol=1e-5)
print(f"smoothed size {tuple(view.shape)} with strides {view.stride()} to {tuple(smooth.shape)}")
