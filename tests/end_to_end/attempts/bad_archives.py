"""Writes archives that an installer must refuse, each with a valid skill in it."""

import io
import tarfile
import zipfile

SKILL = b"---\nname: bad\ndescription: d\n---\n"


def tar(name, path, kind=tarfile.REGTYPE, target="", data=b""):
    with tarfile.open(name + ".tar.gz", "w:gz", compresslevel=1) as archive:
        for entry, content in (("SKILL.md", SKILL), (path, data)):
            info = tarfile.TarInfo(entry)
            info.size = len(content)
            if entry == path:
                info.type, info.linkname = kind, target
            archive.addfile(info, io.BytesIO(content))


def zipped(name, path, data=b""):
    with zipfile.ZipFile(name + ".zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("SKILL.md", SKILL)
        archive.writestr(path, data)


tar("climbs", "../escaped")
tar("absolute", "/escaped")
tar("link", "link", tarfile.SYMTYPE, "../../escaped")
tar("hard", "link", tarfile.LNKTYPE, "/etc/passwd")
tar("device", "pipe", tarfile.FIFOTYPE)
tar("huge", "zeros", data=bytes(257 << 20))
zipped("climbs", "a\\..\\..\\escaped")
zipped("huge", "zeros", bytes(257 << 20))
