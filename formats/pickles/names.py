"""One spelling for globals that Python and its libraries have renamed."""

from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING
from functools import lru_cache

NDARRAY = "numpy.ndarray"
RECONSTRUCT = "numpy.core.multiarray._reconstruct"
FROM_BUFFER = "numpy.core.numeric._frombuffer"
SCALAR = "numpy.core.multiarray.scalar"
DTYPE = "numpy.dtype"
STRING_DTYPE = "numpy._core._internal._convert_to_stringdtype_kwargs"  # new in numpy 2
ENCODE = "_codecs.encode"
RECONSTRUCTOR = "copyreg._reconstructor"
GETATTR, ZONE_INFO = "builtins.getattr", "zoneinfo.ZoneInfo"
# A ZoneInfo is pickled as a call of `getattr(ZoneInfo, "_unpickle")`. Where a file uses getattr for
# nothing else, its name in `Layout.globals` has this ending, which no name in a file can have.
ONLY_FOR_ZONES = "\t(only for time zones)"
INLINE_WRAPPER = "joblib.numpy_pickle.NumpyArrayWrapper"
SIDE_FILE_WRAPPER = "joblib.numpy_pickle.NDArrayWrapper"
PACKED_SIDE_FILE_WRAPPER = "joblib.numpy_pickle.ZNDArrayWrapper"
JOBLIB_WRAPPERS = (INLINE_WRAPPER, SIDE_FILE_WRAPPER, PACKED_SIDE_FILE_WRAPPER)
_NUMPY_2_ONLY = {
    ("numpy.rec", "recarray"): ("numpy", "recarray"),
    ("numpy.char", "chararray"): ("numpy.core.defchararray", "chararray"),
    ("numpy", "bool"): ("numpy", "bool_"),
}
# dill's loader knows these only under Python 2's name for the module.
_DILL_ONLY = (("__builtin__", "__main__"), ("__builtin__", "NoneType"))


def python3_name(module: str, name: str) -> tuple[str, str]:
    """What Python 3's loader makes of a name in a pickle below protocol 3."""
    if (module, name) in _DILL_ONLY:
        return module, name
    return NAME_MAPPING.get((module, name)) or (IMPORT_MAPPING.get(module, module), name)


def portable(module: str, name: str) -> tuple[str, str]:
    """The spelling that old and new releases of numpy and Python all load."""
    if module.startswith("numpy._core") and f"{module}.{name}" != STRING_DTYPE:
        return module.replace("_core", "core", 1), name
    if module == "pathlib._local":
        return "pathlib", name
    return _NUMPY_2_ONLY.get((module, name), (module, name))


@lru_cache(maxsize=256)
def canonical(module: str, name: str) -> str:
    """The dotted name to look up in fixdata's tables."""
    module, name = portable(*python3_name(module, name))
    if module.endswith(("joblib.numpy_pickle", "joblib.numpy_pickle_compat")):
        module = "joblib.numpy_pickle"  # scikit-learn and others shipped their own copy
    return f"{module}.{name}"
