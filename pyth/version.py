"""The versions of the GPU toolkits that pyth was built with: none, as it opens CUDA at run time."""

cuda: str | None = None
hip: str | None = None
