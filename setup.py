"""pyproject.toml describes the build. This adds the two steps that it cannot express."""

import compileall
import os
import shutil
from pathlib import Path

from Cython.Build import cythonize
from setuptools import setup
from setuptools.command.build_ext import build_ext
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


class BuildWithDeclarations(build_ext):
    """Cython looks for a module's .pxd file by its dotted name, so under fixdata/formats/.

    That folder is a link, which an sdist and some clones lack. This gives Cython a copy.
    """

    def run(self):
        for declarations in Path("formats").rglob("*.pxd"):
            copy = Path(self.build_temp, "fixdata", declarations)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(declarations, copy)
        # The C compiler can run on every core, but Cython is not safe in threads, so it goes first.
        for extension in self.extensions:
            folders = [*extension.include_dirs, self.build_temp]
            extension.sources = cythonize(extension, include_path=folders)[0].sources
        self.parallel = self.parallel or os.cpu_count()
        super().run()


setup(cmdclass={"build_py": BuildWithBytecode, "build_ext": BuildWithDeclarations})
