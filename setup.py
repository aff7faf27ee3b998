"""Builds the kernel. The rest of the build is in pyproject.toml, which has no conditions."""

import sysconfig
from glob import glob

from setuptools import Extension, setup

has_stable_abi = not sysconfig.get_config_var("Py_GIL_DISABLED")
kernel = Extension(
    "mlfit.kernel._compiled",
    ["mlfit/kernel/module.c"],
    depends=sorted(glob("mlfit/kernel/*.h")),
    extra_compile_args=["-O3", "-g0", "-fno-trapping-math"],
    py_limited_api=has_stable_abi,
    optional=True,
)
setup(
    ext_modules=[kernel],
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if has_stable_abi else {},
)
