"""Writes archives of one skill, with names as Windows and macOS store them."""

import io
import tarfile
import zipfile

SKILL = "---\nname: pots\ndescription: d\n---\nSee caf\u00e9.md.\n".encode()
# In GBK, 目录 is valid UTF-8 too, and the second byte of 誠 is a backslash.
CHINESE = ["pots\\SKILL.md", "pots\\说明.md", "pots\\目录\\誠.md"]


def zipped(name, paths, encoding):
    class Info(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits

    with zipfile.ZipFile(name, "w") as archive:
        for path in paths:
            archive.writestr(Info(path), b"" if path.endswith("\\") else SKILL)


zipped("gbk.zip", ["pots\\", *CHINESE], "gbk")
zipped("dos.zip", ["SKILL.md", "caf\u00e9.md"], "cp437")
zipped("mac.zip", ["pots/SKILL.md", "pots/cafe\u0301.md", "__MACOSX/pots/._SKILL.md"], "utf-8")
with tarfile.open("gbk.tgz", "w:gz", format=tarfile.GNU_FORMAT, encoding="gbk") as archive:
    for path in CHINESE:
        info = tarfile.TarInfo(path)
        info.size = len(SKILL)
        archive.addfile(info, io.BytesIO(SKILL))
