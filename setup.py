"""pyproject.toml describes the build. This adds the one step that it cannot express."""

import compileall

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithBytecode(build_py):
    """pip compiles what it copies, but not a checkout that it links to.

    Where Python may not write bytecode, as in many containers, each run would compile it again.
    """

    def run(self):
        super().run()
        if self.editable_mode:
            for package in self.packages:
                compileall.compile_dir(self.get_package_dir(package), maxlevels=0, quiet=1)


setup(cmdclass={"build_py": BuildWithBytecode})
