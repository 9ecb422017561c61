"""Why a file does not load, and what to do next. A command always ends its sentence."""

import os
from collections.abc import Iterator

from fixdata.core import extensions
from fixdata.core.commands import command, migrate_command
from fixdata.core.words import counted, listed
from fixdata.formats import registry
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import Needs


def extension_matches(found: Finding, path: str) -> bool | None:
    suggested = registry.suggested_format(path)
    if suggested is None:
        return None
    return found.layout.format in (suggested, *registry.named(suggested).lends_extension_to)


def damage_sentence(found: Finding) -> str:
    gap, more = found.gaps[0], len(found.gaps) - 1
    if found.conversion:
        return f"The file is damaged: {found.conversion}."
    unit = "unpacked byte" if found.codecs else "byte"
    others = f", and in {counted(more, 'more place')}" if more else ""
    verdict = "cut short" if found.state == "truncated" else "damaged"
    return f"The file is {verdict} at {unit} {gap.start:,} ({gap.reason}){others}."


def after_damage(found: Finding, path: str) -> str:
    """What the owner of a damaged file should do."""
    repair = f"To get back all that is complete, run: {command('repair', path)}"
    return found.layout.explanation or repair


def advice_on(found: Finding, path: str, needs: Needs) -> list[str]:
    if found.layout.explanation:
        return [found.layout.explanation]
    if found.is_damaged:
        return [damage_sentence(found), after_damage(found, path)]
    return [
        *_wrong_name(found, path),
        *_compression_causes(found, path),
        *found.layout.advice(path),
        *_pickle_causes(found, path),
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
        yield f"{cause} Use that loader; a better name would spare the next reader this."


def _compression_causes(found: Finding, path: str) -> Iterator[str]:
    row = found.format
    if found.codecs and not (row.detects_codec and found.compression in row.codecs):
        packing = " and then ".join(codec.name for codec in reversed(found.codecs))
        hidden = "" if extensions.suggested_codec(path) else ", though its name does not say so"
        yield f"The file is compressed with {packing}{hidden}. {row.loader} does not detect that."
    if found.has_extra_zlib_streams:
        extension = row.extensions[0] if "zlib" in row.codecs else ".joblib"
        yield (
            "It is several zlib streams in a row, and most loaders stop after the first. "
            f"To join them, run: {migrate_command(path, extension, '--compress', 'zlib')}"
        )


def _pickle_causes(found: Finding, path: str) -> Iterator[str]:
    layout, is_exposed = found.layout, not found.format.loader_hides_pickles
    if layout.has_persistent_ids and is_exposed:
        if any(module.startswith("torch") for module, _ in layout.globals):
            yield (
                "This is the data.pkl of a torch checkpoint, without the tensors beside it. "
                "Give torch.load the whole zip, and do not unpack it."
            )
        else:
            yield "It refers to data outside itself, which only the program that wrote it can find."
    if layout.has_buffers:
        yield "Its arrays were saved out of band. pickle.load needs them, as its buffers argument."
    if layout.has_str2 and is_exposed:
        yield (
            "Python 2 wrote it, and Python 3 fails on its strings and arrays unless it is given an "
            f"encoding. To bring it up to date, run: {migrate_command(path, '.pkl')}"
        )
    if 5 in layout.protocols:
        yield (
            "Protocol 5 needs Python 3.8 or later. For an older Python, run: "
            + migrate_command(path, ".pkl", "--protocol", "4")
        )


def _import_causes(path: str, needs: Needs) -> Iterator[str]:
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
    if found.layout.search_abandoned:
        warnings.append(
            "The search for items after the damage was given up: too many false starts."
        )
    return [*warnings, *found.layout.doubts(path)] if found.state == "intact" else warnings
