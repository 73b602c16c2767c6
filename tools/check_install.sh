#!/usr/bin/env bash
# Takes the last commit through an sdist and a wheel into a fresh environment, and runs the
# examples against it from outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
cp -r "$checkout/examples" .
git clone --quiet "$checkout" clone

"${PYTHON:-python3}" -m venv from-wheel
from-wheel/bin/pip install --quiet --no-compile auditwheel build
from-wheel/bin/python -m build --outdir dist clone >build.log 2>&1 || { cat build.log; exit 1; }
from-wheel/bin/pip install --quiet --no-compile "$(echo dist/*.whl)[dask,ffi]" cmake
PATH=$scratch/from-wheel/bin:$PATH
python examples/demo.py
python examples/dask_job.py
pyth run examples/training/char_transformer.py --steps 10

# It needs no library from outside but those that manylinux allows.
auditwheel show dist/*.whl | tr '\n' ' ' | grep --only-matching 'platform tag: *"manylinux[^"]*"'

# It carries OpenBLAS, names its present licence in the metadata, and stays small.
python -c 'import pyth; assert pyth.linalg.det(2 * pyth.eye(20)).item() == 2**20'
package=$(python -c 'import pyth; print(pyth.__path__[0])')
cmp "$package/lib/OpenBLAS-LICENSE.txt" "$package"_tensor-*.dist-info/licenses/licenses/OpenBLAS.txt
bytes=$(du --summarize --bytes "$package" | cut -f1)
((bytes <= 50000000)) || { echo "the installed package takes $bytes bytes"; exit 1; }

# The extension builds against the installed pyth, as the docs say.
pip install --quiet --no-compile "setuptools>=77" "Cython>=3.1"
pip install --quiet --no-compile --no-index --no-build-isolation ./examples/extension
python examples/extension/try_it.py
XDG_CACHE_HOME=$scratch/cache python examples/ffi/detect.py

cc examples/c/moving_average.c $(pyth config --cflags --libs) -o by-config
cc examples/c/moving_average.c -o by-pkg-config \
    $(PKG_CONFIG_PATH="$(pyth config --pkgconfigdir)" pkg-config --cflags --libs pyth)
cmake --log-level=ERROR -S examples/c -B by-cmake -Dpyth_DIR="$(pyth config --cmakedir)"
cmake --build by-cmake
for program in by-config by-pkg-config by-cmake/moving_average; do
    env -i "./$program"
done
