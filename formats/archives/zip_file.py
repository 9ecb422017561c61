"""Zip files: which of the formats that are zips one has, or else what it holds."""

from dataclasses import dataclass

from fixdata.core.source import Source
from fixdata.core.words import counted, listed
from fixdata.formats import registry
from fixdata.formats.archives import zip_reader
from fixdata.formats.archives.archive import Archive
from fixdata.formats.layout import Layout, Unchecked
from fixdata.formats.snippet import FileToLoad


@dataclass(kw_only=True)
class OrdinaryZip(Unchecked):
    format: str = "zip"
    data_files: list[str]

    def loader_snippet(self, file: FileToLoad) -> str:
        return (
            "import fixdata\nimport tempfile\nimport zipfile\n"
            f"with zipfile.ZipFile({file.path}) as archive, "
            "tempfile.TemporaryDirectory() as folder:\n"
            f"    data = fixdata.load(archive.extract({self.data_files[0]!r}, folder))"
        )


def survey(source: Source) -> Layout:
    return _layout_of(zip_reader.read_archive(source))


def search(source: Source) -> Layout | None:
    archive = zip_reader.read_archive(source) if zip_reader.has_directory(source) else None
    return _layout_of(archive) if archive and archive.has_directory else None


def _layout_of(archive: Archive) -> Layout:
    for row in registry.FORMATS:
        found: Layout | None = (
            row.import_module().survey_archive(archive) if row.is_kind_of_zip else None
        )
        if found:
            return found
    source, advice = archive.source, "Unzip it, then load or sniff what was inside."
    padding_start = None if archive.has_directory else zip_reader.end_before_zeros(source)
    if padding_start:
        archive = zip_reader.read_archive(source.slice(0, padding_start))
        advice = (
            f"Its end is there, but {counted(source.size - padding_start, 'zero')} follow it, and "
            f"unzip programs may refuse it for that. Copy the first {padding_start:,} bytes to a "
            "new file and unzip that, then load or sniff what was inside."
        )
    names = [member.name for member in archive.members if not member.name.endswith("/")]
    data_files = [name for name in names if _is_data_file(name)]
    is_cut = not archive.has_directory and not zip_reader.ends_with_directory(archive.source)
    held = listed(names, 5) or "nothing"
    return OrdinaryZip(
        source=source,
        description=(
            f"a zip of {counted(len(names), 'file')}"
            if archive.has_directory
            else f"a zip that begins with {held}"
        ),
        explanation=f"This is an ordinary zip archive that holds {held}. {advice}",
        cut=is_cut,
        expected_size=archive.least_size() if is_cut else None,
        is_loadable=archive.has_directory and not padding_start and len(data_files) == 1,
        data_files=data_files,
    )


def _is_data_file(name: str) -> bool:
    """macOS adds a file of metadata for each, with `._` before its name."""
    return registry.named(registry.suggested_format(name)).finds_damage and "/._" not in name
