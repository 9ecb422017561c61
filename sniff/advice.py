"""Why a file does not load, and what to do next. A command always ends its sentence."""

import os
from collections.abc import Iterator

from fixdata.core import extensions
from fixdata.core.commands import command, migrate_command
from fixdata.core.words import counted, listed
from fixdata.formats import registry
from fixdata.formats.runs import LONG_ZERO_RUN, trailing_zeros_warning
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import Needs

# The ends of the names by which cloudpickle and dill rebuild a function from its bytecode.
_CODE_BY_VALUE = (
    "._make_function",
    "._make_skel_func",
    "._fill_function",
    "._create_code",
    ".CodeType",
)


def extension_matches(found: Finding, path: str) -> bool | None:
    suggested = registry.suggested_format(path)
    if suggested is None:
        return None
    return found.layout.format in (suggested, *registry.named(suggested).lends_extension_to)


def damage_sentence(found: Finding) -> str:
    gap, more = found.gaps[0], len(found.gaps) - 1
    if found.conversion:
        return f"The file is damaged: {found.conversion}."
    unpacked = " of its unpacked data" if found.codecs else ""
    if found.state == "truncated":
        source = found.layout.source
        zeros = source.zeros_start()
        end = min(gap.end, zeros) if source.size - zeros >= LONG_ZERO_RUN else gap.end
        return f"The file is cut short at byte {end:,}{unpacked}: {gap.reason}."
    others = f" It is damaged in {counted(more, 'more place')} too." if more else ""
    return f"The file is damaged at byte {gap.start:,}{unpacked}: {gap.reason}.{others}"


def after_damage(found: Finding, path: str) -> str:
    """What the owner of a damaged file should do."""
    if found.format.is_text:  # its explanation is how to open it
        return "fixdata does not repair this kind of file. Download or copy it again."
    if found.layout.explanation:
        return found.layout.explanation
    repair = f"get back all that is complete, run: {command('repair', path)}"
    if found.state != "truncated":
        return f"To {repair}"
    return f"If it is a download or a copy, fetch it again first. Otherwise, to {repair}"


def advice_on(found: Finding, path: str, needs: Needs) -> list[str]:
    if found.is_damaged or found.layout.format == registry.UNKNOWN:
        from fixdata.sniff.split_files import advice_on_piece

        if piece := advice_on_piece(path):
            if not found.is_damaged:
                return [piece]
            repair = [] if found.layout.explanation else [after_damage(found, path)]
            return [damage_sentence(found), piece, *repair]
    if found.layout.explanation and found.state != "truncated":
        return [found.layout.explanation, *found.layout.advice(path)]
    if found.is_damaged:
        return [damage_sentence(found), after_damage(found, path)]
    return [
        *_wrong_name(found, path),
        *_compression_causes(found, path),
        *found.layout.advice(path),
        *_outside_data_causes(found),
        *_version_causes(found, path, needs),
        *_import_causes(path, needs),
    ]


def _wrong_name(found: Finding, path: str) -> Iterator[str]:
    if extension_matches(found, path) is not False:
        return
    actual, suggested = found.format, registry.named(registry.suggested_format(path))
    cause = (
        f"The name suggests {suggested.noun or suggested.name}, but this is "
        f"{actual.noun}, which {actual.loader} reads."
    )
    if suggested.holds == "anything" or (
        suggested.holds == "one array" and found.layout.is_one_array()
    ):
        extension = extensions.split_name(os.path.basename(path))[1]
        yield f"{cause} To make it what its name says, run: {migrate_command(path, extension)}"
    else:
        yield f"{cause} Use that, and consider renaming the file."


def _compression_causes(found: Finding, path: str) -> Iterator[str]:
    row = found.format
    if found.codecs and not (row.detects_codec and found.compression in row.codecs):
        packing = " and then ".join(codec.name for codec in reversed(found.codecs))
        hidden = "" if extensions.suggested_codec(path) else ", though its name does not say so"
        yield f"The file is compressed with {packing}{hidden}. {row.loader} does not detect that."
    if found.has_extra_zlib_streams:
        extension = row.extensions[0] if "zlib" in row.codecs else ".joblib"
        yield (
            "It was compressed in several parts, and most loaders read only the first. "
            "To join them, run: "
            + migrate_command(path, extension, "--compress", "zlib", label="joined")
        )


def _outside_data_causes(found: Finding) -> Iterator[str]:
    layout = found.layout
    if layout.has_persistent_ids and not found.format.loader_hides_pickles:
        if any(module.startswith("torch") for module, _ in layout.globals):
            yield (
                "This is the data.pkl of a torch checkpoint, without the tensors beside it. "
                "Give torch.load the whole zip, and do not unpack it."
            )
        else:
            yield "It refers to data outside itself, which only the program that wrote it can find."
    if layout.has_buffers:
        yield (
            "The data of its arrays was saved apart from it. pickle.load needs that data too, as "
            "its buffers argument."
        )


def _version_causes(found: Finding, path: str, needs: Needs) -> list[str]:
    """What ties the file to some versions or systems. One rewrite mends all of it."""
    causes = []
    if found.layout.has_str2 and not found.format.loader_hides_pickles:
        causes.append("Python 2 wrote it, so Python 3 may fail on its text and arrays.")
    if 5 in found.layout.protocols:
        causes.append("Python before 3.8 cannot load it.")
    if any(name.startswith("numpy._core") for name in needs.all):
        causes.append('An old numpy fails on it with "No module named numpy._core".')
    if old_pandas := [name for name in needs.removed if name.startswith("pandas")]:
        causes.append(f"It needs {listed(old_pandas, 3)}, which pandas has removed.")
    if needs.windows_paths:
        causes.append("It holds a WindowsPath, which loads only on Windows.")
    if not causes:
        return []
    rewrite = migrate_command(path, ".pkl", label="portable")
    return [f"{' '.join(causes)} If that affects you, this writes a copy that loads: {rewrite}"]


def _import_causes(path: str, needs: Needs) -> Iterator[str]:
    if any(name.endswith(_CODE_BY_VALUE) for name in needs.all):
        yield (
            "It holds the compiled code of functions or classes, so it loads only with the same "
            "Python version that saved it."
        )
    if needs.in_script:
        yield (
            f"It needs {listed(needs.in_script, 3)}, from the script that saved it. Copy the "
            "definition into the script that loads it. If it has moved to a module, fixdata "
            "migrate can change the name in the file, with --rename OLD=NEW."
        )
    if old_sklearn := [name for name in needs.removed if name.startswith("sklearn")]:
        moves = sorted(
            {name.rpartition(".")[0] for name in old_sklearn if ".externals" not in name}
        )
        options = [word for old in moves for word in ("--rename", f"{old}={_public_module(old)}")]
        yield (
            f"It needs {listed(old_sklearn, 3)}, which scikit-learn has moved or removed. "
            "To rewrite the names, run this, and check the model's results: "
            + migrate_command(path, ".joblib", *options, label="renamed")
        )
    if others := needs.unknown + needs.not_installed:
        yield (
            f"Loading it in the usual way imports and runs {listed(others, 3)}, so you need that "
            "code, and must trust the file. fixdata.load gives the data without either."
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
    if found.layout.search_abandoned:
        warnings.append(
            "There may be more items after the damage: the search for them took too long."
        )
    if found.state != "intact":
        return warnings
    doubts, zeros = list(found.layout.doubts(path)), found.zeros_as_data
    warnings += doubts
    # A format's own doubts may already speak of the same zeros.
    if zeros >= LONG_ZERO_RUN and not (doubts and trailing_zeros_warning(found.layout.source)):
        warnings.append(
            f"The compressed file ends in {zeros:,} zeros, which were read as data. If your data "
            "does not end in zeros, the writing was interrupted. The compression has no checksum "
            "that could tell which it is."
        )
    return warnings
