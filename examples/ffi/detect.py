"""Calls a C file in the style of torch.utils.ffi. It needs cffi and a C compiler."""

import numpy as np

import pyth

# clip_ calls declare_write, so pyth need not compare arguments to detect in-place writes.
lib = pyth.ffi.load(["nms.h"], ["nms.c"], relative_to=__file__, detect_writes=False)


def nms(boxes: pyth.Tensor, threshold: float) -> pyth.Tensor:
    kept = pyth.LongTensor()
    lib.nms(kept, boxes.detach().contiguous(), threshold)
    return kept


def clip_(boxes: pyth.Tensor, width: float, height: float) -> None:
    pyth.extension.declare_write(boxes)
    lib.clip(boxes, width, height)


boxes = pyth.FloatTensor([[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 40, 40], [5, 5, 15, 15]])
assert nms(boxes, 0.5).tolist() == [0, 2, 3]  # boxes 0 and 1 have an IoU of 81 / 119
print(f"kept {nms(boxes, 0.5)!r}")
np.testing.assert_raises_regex(ValueError, "rows of 4", nms, boxes[:, :3], 0.5)

loss = (pyth.ones(4, requires_grad=True) * boxes).sum()
clip_(boxes, 32, 24)
assert boxes[2].tolist() == [20, 20, 32, 24]
np.testing.assert_raises_regex(RuntimeError, "saved", loss.backward)
print("a failed check is an exception, and a backward pass notices the write")
