from Cython.Build import cythonize
from setuptools import Extension, setup

import pyth

extensions = [
    Extension(name, [f"{name}.pyx"], include_dirs=[pyth.get_include()])
    for name in ("smoothing", "kernels")
]
setup(ext_modules=cythonize(extensions), py_modules=[])
