"""Checks that a wheel is the plainest kind of zip file, which reads the same from its start as from its directory.

PyPI refuses an archive that two readers could disagree on. This allows less than it does: no extra field, no comment
and no ZIP64, none of which a wheel of ours needs.
"""

import io
import struct
import sys
import zipfile
from pathlib import Path

HAS_DATA_DESCRIPTOR = 8

stream = io.BytesIO(Path(sys.argv[1]).read_bytes())
with zipfile.ZipFile(sys.argv[1]) as archive:
    assert archive.testzip() is None
    members = archive.infolist()
names = [member.orig_filename for member in members]
assert len(set(names)) == len(names) > 0
assert all(name.isprintable() for name in names)


def read(layout):
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


for member in members:
    assert stream.tell() == member.header_offset, "there is something between two files"
    signature, flags, method, crc, packed, size, name, extra = read("<4s2xHH4xLLLHH")
    assert not (flags | member.flag_bits) & HAS_DATA_DESCRIPTOR, f"{member.filename} has a data descriptor"
    assert (signature, extra, stream.read(name).decode()) == (b"PK\3\4", 0, member.orig_filename)
    assert (method, crc, packed, size) == (zipfile.ZIP_DEFLATED, member.CRC, member.compress_size, member.file_size)
    stream.seek(packed, io.SEEK_CUR)

start = stream.tell()
for member in members:
    signature, name, extra, comment = read("<4s24xHHH12x")
    assert (signature, extra, comment, stream.read(name).decode()) == (b"PK\1\2", 0, 0, member.orig_filename)

length = stream.tell() - start
assert read("<4sHHHHLLH") == (b"PK\5\6", 0, 0, len(members), len(members), length, start, 0)
assert not stream.read(), "there is something after the directory"
