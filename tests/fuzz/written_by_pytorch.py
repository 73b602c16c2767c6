"""Small checkpoints that reach each rule of the readers, as seeds."""

import collections
import io
import pickle
import warnings

import numpy as np
import torch


def values():
    matrix = torch.arange(4.0).reshape(2, 2)
    channels = torch.ones(2), torch.zeros(2, dtype=torch.int64), 0
    return [
        *(matrix.t(), torch.nn.Parameter(matrix), torch._neg_view(matrix), (matrix * 1j).conj()),
        *(matrix.to(dtype) for dtype in (torch.bool, torch.uint16, torch.float8_e5m2)),
        *(matrix.to_sparse(), matrix.to_sparse(1), matrix.to_sparse_csr(), matrix.storage()),
        torch.quantize_per_tensor(matrix, 0.5, 1, torch.qint32),
        torch.quantize_per_channel(matrix, *channels, torch.quint8),
        *(np.eye(2, dtype=">f4").T, np.array(["ab"]), np.int16(3), torch.Generator()),
        [torch.Size([2]), torch.device("cuda", 1), torch.int8, torch.__version__, 1j],
        [collections.Counter("a"), {1}, frozenset([(1, 2)]), bytearray(b"a"), b"\xff"],
        torch.nn.Linear(1, 1).state_dict(),
    ]


def checkpoints():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for place, value in enumerate(values()):
            file = io.BytesIO()
            torch.save(value, file)
            yield file.getvalue()
            yield pickle.dumps(value, 2 + place % 4)
