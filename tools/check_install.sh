#!/usr/bin/env bash
# Installs a wheel built from the sdist, and the last commit from a git URL, each into a fresh
# environment, and runs the examples against them from outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
cp -r "$checkout/examples" .

"${PYTHON:-python3}" -m venv from-wheel
from-wheel/bin/pip install --quiet build
from-wheel/bin/python -m build --outdir dist "$checkout" >build.log 2>&1 || { cat build.log; exit 1; }
from-wheel/bin/pip install --quiet dist/*.whl
from-wheel/bin/python examples/demo.py

"${PYTHON:-python3}" -m venv from-git
from-git/bin/pip install --quiet "git+file://$checkout"
from-git/bin/python examples/demo.py
