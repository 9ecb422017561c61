"""Rebuilds an npz archive from what is whole in it."""

from dataclasses import replace

from fixdata.core.errors import DamagedError
from fixdata.formats import npy, npz
from fixdata.formats.archives.zip_writer import archive_of, new_member
from fixdata.repair.npy import repair as repair_arrays
from fixdata.repair.result import Repaired, RepairOptions, nothing_to_keep


def repair(found: npz.Members, options: RepairOptions) -> Repaired:
    limit = found.gaps[0].start if options.stop_at_damage and found.gaps else found.source.size
    members = [member for member in found.whole if member.start <= limit]
    lost = [
        *found.lost,
        *(npz.key_of(member.name) for member in found.whole if member.start > limit),
    ]
    repaired = Repaired(found.source, 0, "array", found.gaps, lost=lost)
    for member in found.flawed:
        key = npz.key_of(member.name)
        try:
            if member.start > limit:
                raise nothing_to_keep()
            one = repair_arrays(npy.survey(member.open()), options, key)
        except DamagedError:
            repaired.lost.append(key)
            continue
        members.append(
            replace(new_member(member.name, one.source, member.codec), start=member.start)
        )
        repaired.add_losses(one)
        if member.cut:
            repaired.warnings.append(
                f"The values of {key} cannot be checked: its checksum was in the part that is lost."
            )
    if not any(member.name.endswith(npz.SUFFIX) for member in members):
        raise nothing_to_keep("no array has a whole row")
    members.sort(key=lambda member: member.start)
    repaired.source, repaired.kept = archive_of(members), len(members)
    return repaired
