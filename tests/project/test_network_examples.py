"""Each example that is written for PyTorch gives the same under `pyth run`."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import child_environment

EXAMPLES = Path(__file__).parents[2] / "examples"
NUMBER = r"-?\d+\.\d+"


def printed(*arguments):
    command = [sys.executable, *arguments]
    environment = child_environment(OMP_NUM_THREADS="1")
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def on_both(name, *arguments):
    return [printed(*runner, EXAMPLES / name, *arguments) for runner in (["-m", "pyth", "run"], [])]


def numbers(text, before=""):
    return np.array(re.findall(f"{before}({NUMBER})", text), float)


def download(model, *names):
    pytest.importorskip("tokenizers")
    pytest.importorskip("huggingface_hub")
    code = f"import huggingface_hub as hub; [hub.hf_hub_download({model!r}, n) for n in {names}]"
    try:
        subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=240, check=True)
    except subprocess.SubprocessError:
        pytest.skip(f"{model} cannot be fetched from Hugging Face")


def test_sentence_embeddings(torch):
    download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors", "tokenizer.json")
    sentences = "A dog barks.", "A puppy is making a noise in the garden.", "Taxes rose. " * 200
    ours, theirs = map(numbers, on_both("pretrained/embed.py", *sentences))
    np.testing.assert_allclose(ours, theirs, atol=2e-5)
    assert ours[1] > ours[2] + 0.3  # the first sentence is nearer the second than the third


def test_generated_text(torch):
    download("distilbert/distilgpt2", "model.safetensors", "tokenizer.json")
    ours, theirs = on_both("pretrained/generate.py", "The United States of", "--tokens", "20")
    assert ours == theirs
    assert ours.startswith("The United States of America")


def test_image_classes(torch):
    download("timm/resnet18.a1_in1k", "model.safetensors")
    download("microsoft/resnet-50", "config.json")
    photograph = Path(pytest.importorskip("sklearn").__file__).parent / "datasets/images/china.jpg"
    ours, theirs = on_both("pretrained/classify.py", photograph)
    assert re.sub(NUMBER, "", ours) == re.sub(NUMBER, "", theirs)
    np.testing.assert_allclose(numbers(ours), numbers(theirs), atol=2e-5)
    assert re.search("palace|monastery|stupa", ours)


def test_the_classifier_follows_pytorch_s_loss_curve(torch):
    ours, theirs = on_both("training/classifier.py", "--epochs", "4", "--workers", "2")
    np.testing.assert_allclose(numbers(ours, "loss "), numbers(theirs, "loss "), rtol=0.01)
    assert numbers(ours, "accuracy ")[-1] > 0.95


def test_the_transformer_follows_pytorch_s_loss_curve(torch):
    ours, theirs = map(numbers, on_both("training/char_transformer.py", "--steps", "50"))
    np.testing.assert_allclose(ours[:5], theirs[:5], rtol=0.001)
    assert ours[4] < 0.9 * ours[0]


def test_two_dask_workers_score_batches():
    text = printed(EXAMPLES / "dask_scoring.py")
    assert text.startswith("2 workers scored 256 images")
    assert float(text.split()[-1]) < 1e-6
