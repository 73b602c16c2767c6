"""Converts a batch of images from NHWC uint8 to NCHW float16 on Dask, one chunk per task."""

from __future__ import annotations

import numpy as np
from distributed import Client, LocalCluster

import pyth


def to_planes(images: pyth.Tensor) -> pyth.Tensor:
    return images.permute(0, 3, 1, 2).to(pyth.float16, memory_format=pyth.contiguous_format)


def main() -> None:
    batch = pyth.FloatTensor(64, 128, 128, 3).uniform_(0, 256).byte()
    planes = pyth.HalfTensor(64, 3, 128, 128)
    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        # Scattering a view sends only its own elements.
        chunks = client.scatter(list(batch.chunk(8)))
        results = client.gather(client.map(to_planes, chunks))
    for part, result in zip(planes.chunk(8), results, strict=True):
        part.copy_(result)

    np.testing.assert_array_equal(planes.numpy(), batch.numpy().transpose(0, 3, 1, 2))
    print(f"2 workers turned {tuple(batch.shape)} of uint8 into {tuple(planes.shape)} of float16")


if __name__ == "__main__":
    main()
