"""What the names in a pickle mean for whoever loads it with a stock loader."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec

from fixdata.formats.pickles import names

# These patterns are compiled only for a file that names something.
# Any import or call can run code. These are the names that exist to, so they get a warning; a name
# that is merely unknown is never handed to a stock loader either.
_RUNS_CODE = (
    r"(os|posix|nt|subprocess|sys|shutil|socket|runpy|importlib|imp|pty|code|codeop|ctypes|marshal"
    r"|pickle|_pickle|shelve|dill|cloudpickle|webbrowser|timeit|pdb|bdb|profile|cProfile|pydoc"
    r"|pkgutil|pip|multiprocessing|threading|_thread|asyncio|urllib|http|requests|operator"
    r"|_operator|io|_io|tempfile|platform|signal|zipimport|trace|doctest)\..*"
    r"|builtins\.(eval|exec|execfile|compile|open|file|input|getattr|setattr|delattr|apply|map"
    r"|filter|__import__|globals|locals|vars|breakpoint|exit|quit)(\..*)?"
    r"|types\.(Function|Code|Method|Lambda|Module)Type|functools\.(partial|reduce)"
    r"|(numpy|torch|joblib|pandas)\.(.*\.)?(load|save|dump|eval|runstring|read_pickle|memmap_load)\w*"
    r"|.*\.__(globals|builtins|subclasses|getattribute|dict|class|call)__.*"
)
_DATA = (
    r"builtins\.(object|int|float|complex|bool|str|bytes|bytearray|list|tuple|dict|set|frozenset"
    r"|range|slice)|collections\.(OrderedDict|defaultdict|deque|Counter)|_codecs\.encode"
    r"|copyreg\.(_reconstructor|__newobj__)|datetime\.(date|time|datetime|timedelta|timezone)"
    r"|zoneinfo\.ZoneInfo|decimal\.Decimal|fractions\.Fraction|uuid\.UUID|types\.SimpleNamespace|argparse\.Namespace"
    r"|pathlib\.(Pure)?(Posix|Windows)?Path|array\.(array|_array_reconstructor)"
    r"|numpy\.(ndarray|dtype|matrix|memmap|recarray|record|[a-z]+\d+|bool_?)"
    r"|numpy\.(matrixlib\.defmatrix\.matrix|core\.memmap\.memmap|core\.records\.recarray)"
    r"|numpy\.core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)"
    r"|numpy\._core\._internal\._convert_to_stringdtype_kwargs"
    r"|numpy\.ma\.(core\.)?(_mareconstruct|MaskedArray)|numpy\.random\.[\w.]+"
    r"|joblib\.numpy_pickle\.(NumpyArrayWrapper|Z?NDArrayWrapper)"
)
# The classes and helpers by which the common libraries store their own objects.
_LIBRARY_DATA = (
    r"(sklearn|scipy\.sparse|pandas\.(core|_libs|arrays)|torch\.nn|xgboost|lightgbm)"
    r"(\.\w+)*\.([A-Z]\w*|\w+_(matrix|array)|_new_\w+|_?_?(pyx_)?unpickle_\w+|newObj)"
    r"|pandas\.[A-Z]\w*|torch\.(_utils\._rebuild_\w+|\w+Storage|storage\.\w+Storage|Size|device"
    r"|u?int\d+|b?float\w+|bool|complex\d+)|pyarrow\.lib\.(_restore_array|type_for_alias|py_buffer)"
)
_REMOVED = (
    r"pandas\.(core\.(indexes\.numeric|index|categorical|sparse|panel|internals|base)|indexes"
    r"|tseries\.(index|period|tdi)|sparse|tslib|lib|_period)(\.[a-z]\w*)*\.[A-Z_]\w*(?<!Manager)"
    r"(?<!Block)|sklearn\.(externals|grid_search|cross_validation)\..*"
    r"|sklearn\.(?!utils|metrics|gaussian_process)[a-z]\w*\.[a-z]\w*\.\w+"
)


@dataclass
class Needs:
    """Dotted names, as the file spells them."""

    all: list[str]
    run_code: list[str] = field(default_factory=list)
    in_script: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    windows_paths: list[str] = field(default_factory=list)
    not_installed: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    @property
    def suit_a_stock_loader(self) -> bool:
        problems = (self.run_code, self.in_script, self.removed, self.windows_paths)
        return not any((*problems, self.not_installed, self.unknown))


def needs_of(found: set[tuple[str, str]]) -> Needs:
    """The result is shared: the files of a folder mostly need the same."""
    return _needs_of(frozenset(found))


@lru_cache(maxsize=8)
def _needs_of(found: frozenset[tuple[str, str]]) -> Needs:
    dotted = {f"{module}.{name}".removesuffix(names.ONLY_FOR_ZONES) for module, name in found}
    needs = Needs(sorted(dotted))
    for module, name in sorted(found):
        if problem := _problem(module, name):
            getattr(needs, problem).append(f"{module}.{name}")
    return needs


@lru_cache(maxsize=1024)
def _problem(module: str, name: str) -> str | None:
    if name.endswith(names.ONLY_FOR_ZONES):
        return None
    canonical = names.canonical(module, name)
    if re.fullmatch(_RUNS_CODE, canonical):
        return "run_code"
    if module == "__main__":
        return "in_script"
    if re.fullmatch(_REMOVED, f"{module}.{name}") and not module.startswith(
        "pandas.core.internals."
    ):
        return "removed"
    if module.startswith("pathlib") and name == "WindowsPath":
        return "windows_paths"
    if "." in name:  # the loader would follow it from attribute to attribute
        return "unknown"
    if re.fullmatch(_DATA, canonical):
        return None
    if re.fullmatch(_LIBRARY_DATA, canonical):
        # The name is from the table above, and finding a top-level package does not import it.
        return None if find_spec(module.partition(".")[0]) else "not_installed"
    return "unknown"
