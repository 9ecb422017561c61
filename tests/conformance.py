"""What every format must do, judged by the format's own loader."""

from pathlib import Path

from helpers import same

import fixdata
from fixdata.migrate.readers.table import READERS
from fixdata.migrate.writers.table import TARGETS

MOST_REPAIRS = 60


def saved(row, sample):
    path = Path("sample" + row.extensions[0])
    sample.save(sample.value, path)
    return path


def check_sound_file(row, sample):
    path = saved(row, sample)
    report = fixdata.identify(path)
    assert report.format in (row.name, *row.lends_extension_to) and report.extension_matches
    assert (report.state == "intact") == row.finds_damage and report.summary and not report.damage
    assert (row.name in READERS) == row.is_readable == (sample.load is not None)
    if row.is_readable:
        assert same(fixdata.load(path), sample.value)
    assert fixdata.identify(path.rename("no_extension")).format == report.format


def items_of(value):
    """The rows of an array count as items too, since a repair keeps those that are whole."""
    if isinstance(value, dict):
        return [(key, item) for key, part in value.items() for item in part]
    return list(value)


def check_every_cut(row, sample):
    whole, items = saved(row, sample).read_bytes(), items_of(sample.value)
    cut, counts = Path("cut" + row.extensions[0]), []
    repaired_sizes = range(len(whole) - 1, 0, -1 - len(whole) // MOST_REPAIRS)
    for size in range(len(whole)):
        cut.write_bytes(whole[:size])
        if fixdata.identify(cut).state == "intact":
            # Only a format without an end can look whole, and then only between two items.
            assert not TARGETS[row.name].has_end, size
            output = cut
        elif size not in repaired_sizes:
            continue
        else:
            try:
                output = Path(fixdata.salvage(cut, force=True).output)
            except fixdata.InputError:
                assert not counts, f"nothing is kept of {size} bytes, but something of fewer"
                continue
            assert fixdata.salvage(output).skipped == "intact", size
        kept = items_of(sample.load(output))
        assert same(kept, items[: len(kept)]) and len(kept) >= max(counts, default=0), size
        counts.append(len(kept))
    assert counts[-1] >= len(items) - 1


def check_target(name, sample):
    output = Path("output" + TARGETS[name].extension)
    fixdata.save(sample.value, "input.pkl")
    fixdata.convert("input.pkl", output, name)
    assert same(sample.load(output), sample.value) and same(fixdata.load(output), sample.value)
