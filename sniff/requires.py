"""The Python and the packages that a stock load of a file needs, as pip writes them.

Every name comes from the tables here. A file must never get to suggest what to install.
"""

import re
from functools import lru_cache

from fixdata.core.source import Source
from fixdata.sniff.finding import Finding

_FOR_PROTOCOL = {3: "python>=3.0", 4: "python>=3.4", 5: "python>=3.8"}
_FOR_CODEC = {"lz4": "lz4"}
# By the top-level module that a pickle imports.
_PACKAGES = {
    "sklearn": "scikit-learn",
    "ml_dtypes": "ml-dtypes",
    "PIL": "pillow",
    **{name: name for name in ("numpy", "pandas", "scipy", "torch", "joblib", "pyarrow", "pytz")},
    **{name: name for name in ("cloudpickle", "dill", "networkx", "xgboost", "lightgbm")},
}
# By the start of a name that only some versions have.
_VERSIONS = {
    "zoneinfo.": "python>=3.9",
    "pathlib._local.": "python>=3.13",
    "numpy._core.": "numpy>=1.26.1",
    "numpy._core._internal._convert_to_stringdtype_kwargs": "numpy>=2.0",
    "pandas._libs.internals._unpickle_block": "pandas>=1.3",
    "pandas.core.indexes.numeric.": "pandas<2.0",
    "sklearn.externals.joblib.": "scikit-learn<0.23",
    "torch._utils._rebuild_tensor_v3": "torch>=2.1",
}
_SKLEARN_KEY = b"_sklearn_version"
_SKLEARN_VERSION = rb"\d{1,2}\.\d{1,2}(\.\d{1,2})?(\.dev\d+|\.post\d+|rc\d+)?"


def requires(found: Finding) -> list[str]:
    layout = found.layout
    each = [
        _FOR_PROTOCOL.get(max(layout.protocols, default=0), ""),
        *layout.requirements(),
        *_for_names(frozenset(layout.globals)),
        _FOR_CODEC.get(found.compression or "", ""),
    ]
    if "scikit-learn" in each and (version := _sklearn_version(layout.source)):
        each.append(f"scikit-learn=={version}")
    return list(_strictest(tuple(filter(None, each))))


@lru_cache(maxsize=8)
def _for_names(found: frozenset[tuple[str, str]]) -> list[str]:
    names = [f"{module}.{name}" for module, name in sorted(found)]
    each = [_PACKAGES.get(name.partition(".")[0], "") for name in names]
    each += [need for start, need in _VERSIONS.items() for name in names if name.startswith(start)]
    return list(dict.fromkeys(each))


def _sklearn_version(source: Source) -> str | None:
    """Every estimator stores it among its attributes, so the text follows its key."""
    at = source.find(_SKLEARN_KEY, 0)
    version = re.search(_SKLEARN_VERSION, source.read(at, 48)) if at >= 0 else None
    return version[0].decode() if version else None


@lru_cache(maxsize=8)
def _strictest(each: tuple[str, ...]) -> list[str]:
    """One requirement for each package: an exact version, an upper bound, or the highest lower."""

    def strictness(need: str) -> tuple[bool, bool, list[int]]:
        return "==" in need, "<" in need, [int(number) for number in re.findall(r"\d+", need)]

    by_package: dict[str, list[str]] = {}
    for need in each:
        by_package.setdefault(re.split("[<=>]", need)[0], []).append(need)
    return [max(needs, key=strictness) for needs in by_package.values()]
