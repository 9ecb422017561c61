"""Why a file does not load, and what to do next. A command always ends its sentence."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from fixdata.core.limits import NUMPY_MAX_HEADER
from fixdata.core.paths import split_for_output
from fixdata.core.words import counted, listed
from fixdata.formats import extensions
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import Needs

_SUSPICIOUS_ZEROS = 4096
NOUNS = {
    "npy": "an npy file",
    "npz": "an npz archive",
    "pickle": "a pickle",
    "joblib": "a joblib file",
    "tfrecord": "a TFRecord file",
    "torch": "a torch checkpoint",
    "parquet": "a Parquet file",
    "safetensors": "a safetensors file",
}
_LOADERS = {
    "npy": "numpy.load",
    "npz": "numpy.load",
    "pickle": "pickle.load",
    "joblib": "joblib.load",
    "tfrecord": "tf.data.TFRecordDataset",
    "torch": "torch.load",
    "parquet": "pyarrow.parquet.read_table",
    "safetensors": "safetensors' load_file",
}


def command(verb: str, path: str, *options: str) -> str:
    safe = os.path.join(".", path) if path.startswith("-") else path
    return shlex.join(["fixdata", verb, safe, *options])


def migrate_command(path: str, extension: str, *options: str) -> str:
    folder, name = split_for_output(path)
    output = os.path.join(folder, f"{extensions.split_name(name)[0].lstrip('-')}.new{extension}")
    return command("migrate", path, "-o", output, *options)


def extension_matches(found: Finding, path: str) -> bool | None:
    suggested = extensions.suggested_format(path)
    if suggested is None:
        return None
    return suggested == found.format or (suggested, found.format) in (
        ("joblib", "pickle"),
        ("jsonl", "json"),
    )


def damage_sentence(found: Finding) -> str:
    gap, more = found.gaps[0], len(found.gaps) - 1
    if found.conversion:
        return f"The file is damaged: {found.conversion}."
    unit = "unpacked byte" if found.codecs else "byte"
    others = f", and in {counted(more, 'more place')}" if more else ""
    verdict = "cut short" if found.state == "truncated" else "damaged"
    return f"The file is {verdict} at {unit} {gap.start:,} ({gap.reason}){others}."


def advice_on(found: Finding, path: str, needs: Needs) -> list[str]:
    if found.is_damaged and found.layout is not None:
        repair = f"To get back all that is complete, run: {command('repair', path)}"
        return [damage_sentence(found), repair]
    if found.advice:
        return [found.advice]
    return [*_wrong_loader(found, path), *_layout_causes(found, path), *_name_causes(path, needs)]


def _wrong_loader(found: Finding, path: str) -> Iterator[str]:
    suggested = extensions.suggested_format(path)
    if extension_matches(found, path) is False and suggested:
        cause = (
            f"The name suggests {NOUNS.get(suggested, suggested)}, but this is "
            f"{NOUNS[found.format]}, which {_LOADERS[found.format]} reads."
        )
        extension = extensions.split_name(os.path.basename(path))[1]
        if _can_become(found, suggested):
            cause += f" To make it what its name says, run: {migrate_command(path, extension)}"
        else:
            cause += " Use that loader; a better name would spare the next reader this."
        yield cause
    loader_unpacks = found.format == "joblib" and found.compression != "zstd"
    if found.codecs and not loader_unpacks:
        packing = " and then ".join(codec.name for codec in reversed(found.codecs))
        hidden = "" if extensions.suggested_codec(path) else ", though its name does not say so"
        loader = _LOADERS[found.format]
        yield f"The file is compressed with {packing}{hidden}. {loader} does not detect that."
    if found.extra_zlib_streams:
        extension = ".tfrecord" if found.format == "tfrecord" else ".joblib"
        yield (
            "It is several zlib streams in a row, and most loaders stop after the first. "
            f"To join them, run: {migrate_command(path, extension, '--compress', 'zlib')}"
        )


def _can_become(found: Finding, target: str) -> bool:
    if target != "npy":
        return target in ("pickle", "joblib")
    from fixdata.formats.pickles.view import View

    walk = found.stream.first if found.stream else None
    layout = View(walk).array(walk.stack[0]) if walk else None
    return layout is not None and not layout.dtype.has_objects


def _layout_causes(found: Finding, path: str) -> Iterator[str]:
    if (stream := found.stream) and stream.count > 1:
        how = "one Unpickler must read them all" if stream.shared_memo else "each load reads one"
        yield f"The file holds {stream.count:,} pickles in a row, and {how}."
    if found.inner:
        yield "Its value is bytes that hold another pickle, so it takes two loads."
    if found.arrays and found.arrays.count > 1:
        yield f"The file holds {found.arrays.count:,} arrays in a row; numpy.load gives the first."
    if layout := found.arrays or found.members:
        if layout.globals:
            yield (
                "It holds Python objects, so numpy.load needs allow_pickle=True, which can run "
                f"code. For a file that does not, run: {migrate_command(path, '.npz')}"
            )
        if layout.longest_header > NUMPY_MAX_HEADER:
            yield "Its header is longer than numpy.load accepts without max_header_size."
    if checkpoint := found.checkpoint:
        if checkpoint.is_script:
            yield "This is a TorchScript model, which holds code. torch.jit.load opens it."
        if any(storage.device != "cpu" for storage in checkpoint.storages.values()):
            yield "Its tensors are for a GPU. Without one, torch.load needs map_location='cpu'."
    elif any(layer.has_persistent_ids for layer in found.pickles):
        if any(module.startswith("torch") for module, _ in found.globals):
            yield (
                "This is the data.pkl of a torch checkpoint, without the tensors beside it. "
                "Give torch.load the whole zip, and do not unpack it."
            )
        else:
            yield "It refers to data outside itself, which only the program that wrote it can find."
    if any(layer.has_buffers for layer in found.pickles):
        yield "Its arrays were saved out of band. pickle.load needs them, as its buffers argument."
    if found.has_str2 and not checkpoint:
        yield (
            "Python 2 wrote it, and Python 3 fails on its strings and arrays unless it is given an "
            f"encoding. To bring it up to date, run: {migrate_command(path, '.pkl')}"
        )
    if any(layer.protocol == 5 for layer in found.pickles):
        yield (
            "Protocol 5 needs Python 3.8 or later. For an older Python, run: "
            + migrate_command(path, ".pkl", "--protocol", "4")
        )


def _name_causes(path: str, needs: Needs) -> Iterator[str]:
    if any(name.startswith("numpy._core") for name in needs.all):
        yield (
            'numpy 2 wrote it, and numpy before 1.26 fails with "No module named numpy._core". '
            f"For a file that both load, run: {migrate_command(path, '.pkl')}"
        )
    if needs.in_script:
        yield (
            f"It needs {listed(needs.in_script, 3)}, from the script that saved it. Define that in "
            "the script that loads it, or say which module has it now: "
            + migrate_command(path, ".pkl", "--rename", f"{needs.in_script[0]}=MODULE.CLASS")
        )
    if old_pandas := [name for name in needs.removed if name.startswith("pandas")]:
        yield (
            f"It needs {listed(old_pandas, 3)}, which pandas has removed. "
            f"To bring it up to date, run: {migrate_command(path, '.pkl')}"
        )
    if old_sklearn := [name for name in needs.removed if name.startswith("sklearn")]:
        moves = sorted(
            {name.rpartition(".")[0] for name in old_sklearn if ".externals" not in name}
        )
        options = [word for old in moves for word in ("--rename", f"{old}={_public_module(old)}")]
        yield (
            f"It needs {listed(old_sklearn, 3)}, which scikit-learn has moved or removed. "
            "To rewrite the names, run this, and check the model's results: "
            + migrate_command(path, ".joblib", *options)
        )
    if needs.windows_paths:
        yield (
            "It holds a WindowsPath, which only Windows can make. To make it a PureWindowsPath, "
            f"which loads anywhere, run: {migrate_command(path, '.pkl')}"
        )
    if others := needs.unknown + needs.not_installed:
        yield (
            f"A stock loader will import and call {listed(others, 3)}, so it needs that code and "
            "your trust in the file. fixdata.load needs neither, and gives a Placeholder for each."
        )


def _public_module(old: str) -> str:
    if old in ("sklearn.grid_search", "sklearn.cross_validation"):
        return "sklearn.model_selection"
    package, _, module = old.rpartition(".")
    return f"{package}._classes" if module == "tree" else package


def warnings_on(found: Finding, path: str, needs: Needs) -> list[str]:
    warnings = []
    if needs.run_code:
        warnings.append(
            f"The file names {listed(needs.run_code, 5)}, which can run code. Do not open it with "
            "pickle, joblib, numpy or torch unless you trust it. fixdata has run nothing."
        )
    if (searched := found.stream or found.records) and searched.search_abandoned:
        warnings.append(
            "The search for items after the damage was given up: too many false starts."
        )
    return [*warnings, *_zeros_at_the_end(found, path)]


def _zeros_at_the_end(found: Finding, path: str) -> Iterator[str]:
    """Where data comes last and has no checksum, a power cut looks like data that is zero."""
    is_legacy = found.checkpoint and found.checkpoint.archive is None
    if found.state != "intact" or not (is_legacy or found.arrays):
        return
    start = found.source.zeros_start()
    if found.source.size - start < _SUSPICIOUS_ZEROS:
        return
    warning = (
        f"The last {found.source.size - start:,} bytes are zeros. If the data should not end so, "
        "the writing was interrupted; the format has no checksum that could tell."
    )
    header = found.arrays.first if found.arrays and found.arrays.count == 1 else None
    if header and not header.layout.outer_axis:
        rows = header.layout.rows_in(start - header.data_start)
        if not rows:
            return
        select = migrate_command(path, ".npy", "--select", f":{rows}")
        warning += f" To keep the rows before them, run: {select}"
    yield warning
