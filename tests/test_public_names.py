"""What `import fixdata` offers is documented, and its examples run."""

import doctest
import inspect

import pytest
from helpers import ROOT, python

import fixdata

FUNCTIONS = [name for name in fixdata.__all__ if inspect.isfunction(getattr(fixdata, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"fixdata": fixdata, "scratch": tmp_path}
    test = doctest.DocTestParser().get_doctest(getattr(fixdata, name).__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test)
    assert attempted and not failed


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs" / "library.md").read_text()
    assert [name for name in fixdata.__all__ if f"`{name}" not in reference] == []


def test_import_is_light():
    heavy = {"numpy", "rich", "pandas", "pyarrow", "joblib", "tensorflow", "matplotlib"}
    assert python(f"import fixdata, sys; print({heavy} & set(sys.modules))").stdout == "set()\n"
