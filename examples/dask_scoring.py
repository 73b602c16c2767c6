"""Sends a network to two Dask workers, which score batches of images with it."""

import os

from distributed import Client, LocalCluster

import pyth
from pyth import nn


@pyth.no_grad()
def score(images: pyth.Tensor, model: nn.Module) -> tuple[pyth.Tensor, int]:
    return model(images).softmax(1), os.getpid()


def main() -> None:
    pyth.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(3, 32, 3, stride=2), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.Conv2d(32, 64, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
        *(nn.Flatten(), nn.Linear(64, 10)),
    ).eval()
    images = pyth.rand(256, 3, 64, 64)
    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        copies = client.scatter(model, broadcast=True)  # once for each worker, not for each batch
        batches = client.scatter(list(images.split(32)))
        scores, workers = zip(*client.gather(client.map(score, batches, model=copies)), strict=True)

    difference = (pyth.cat(scores) - score(images, model)[0]).abs().max()
    print(f"{len(set(workers))} workers scored {len(images)} images")
    print(f"the largest difference from this process's scores is {difference:.1e}")


if __name__ == "__main__":
    main()
