"""Zip files that are put together from slices of another."""

import zipfile

from fixdata.core.source import Memory
from fixdata.formats.archives import zip_writer


def test_zip_with_more_members_than_the_old_format_counts():
    member = zip_writer.new_member("", Memory(b"x"))
    members = [type(member)(**vars(member) | {"name": str(index)}) for index in range(66_000)]
    with zipfile.ZipFile(zip_writer.archive_of(members).as_file()) as archive:
        assert len(archive.namelist()) == 66_000 and archive.read("65999") == b"x"
