"""A made-up format: whole numbers, each as a 4-byte magic and 8 bytes."""

import struct

from fixdata.core.report import Gap
from fixdata.formats.runs import Runs
from fixdata.migrate.contents import of_records
from fixdata.migrate.writers.base import RecordWriter

MAGIC, RECORD = b"\xf0TLY", struct.Struct("<4sq")


def survey(source):
    found, end = Runs(source=source, format="tally"), source.size - source.size % RECORD.size
    found.add(0, end, end // RECORD.size)
    if end < source.size:
        found.gaps, found.cut = [Gap(end, source.size, "the last number is cut short")], True
    return found


def read(layout, stored, context):
    data = layout.source.read(0, layout.source.size)
    return of_records(lambda: (number for _, number in RECORD.iter_unpack(data)))


class Writer(RecordWriter):
    def size_of(self, record):
        return RECORD.size

    def write(self, file, records):
        for number in records:
            file.write(RECORD.pack(MAGIC, number))
