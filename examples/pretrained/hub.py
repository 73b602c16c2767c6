"""Finds the files of a model, which is a name on Hugging Face or a folder."""

import os


def model_file(model: str, name: str) -> str:
    if os.path.isdir(model):
        return os.path.join(model, name)
    from huggingface_hub import hf_hub_download  # which takes longer to import than pyth

    return str(hf_hub_download(model, name))  # It shows its progress, and keeps a cache.
