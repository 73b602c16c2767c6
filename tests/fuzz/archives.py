"""Zips and tars as plain runs of members, which mutate freely: packing makes the checksums."""

import io
import tarfile
import zipfile

STORED, DEFLATED, TAR, TAR_HEADERS = b"s", b"d", b"t", b"h"
BETWEEN = b"\xfe\xfd\xfc"


def unpacked(data):
    """The inputs that stand for a checkpoint: itself, and other forms if it is an archive."""
    if data.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # The readers never open TorchScript's code, or the notes on versions.
            names = [n for n in archive.namelist() if "/code/" not in n and "/." not in n]
            members = joined((name, archive.read(name)) for name in names)
        return [data, STORED + members, packed(DEFLATED + members)]
    if data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            members = joined((item.name, archive.extractfile(item).read()) for item in archive)
        return [TAR_HEADERS + data, TAR + members]
    return [data]


def joined(members):
    return BETWEEN.join(name.encode() + b"\0" + data for name, data in members)


def packed(data):
    """The file that an input stands for, which its first byte decides."""
    kind, rest = data[:1], data[1:]
    if kind == TAR_HEADERS:
        return with_checksums(rest)
    if kind not in (STORED, DEFLATED, TAR):
        return data
    parts = (part.partition(b"\0") for part in rest.split(BETWEEN))
    members = {name[:50].decode("latin-1") or "_": contents for name, _, contents in parts}
    return tar_of(members) if kind == TAR else zip_of(members, kind == DEFLATED)


def zip_of(members, deflated):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED * deflated)
    return file.getvalue()


def tar_of(members):
    blocks = []
    for name, data in members.items():
        header = tarfile.TarInfo(name)
        header.size = len(data)
        blocks += [header.tobuf(tarfile.USTAR_FORMAT), data, bytes(-len(data) % 512)]
    return b"".join(blocks) + bytes(1024)


def with_length(data):
    """The safetensors file that a header and its data stand for."""
    if not data.startswith(b"H"):
        return data
    header, _, rest = data[1:].partition(BETWEEN)
    return len(header).to_bytes(8, "little") + header + rest


def with_checksums(tar):
    data = bytearray(tar)
    for start in range(0, len(data) - 511, 512):
        if data[start + 257 : start + 262] == b"ustar":
            data[start + 148 : start + 156] = b" " * 8
            data[start + 148 : start + 155] = b"%06o\0" % sum(data[start : start + 512])
    return bytes(data)
