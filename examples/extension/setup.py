from Cython.Build import cythonize
from setuptools import Extension, setup

import pyth

extension = Extension("smoothing", ["smoothing.pyx"], include_dirs=[pyth.get_include()])
setup(ext_modules=cythonize([extension]), py_modules=[])
