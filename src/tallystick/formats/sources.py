"""The files inside whatever a user points at: a file, a .gz, a zip or a folder."""

import gzip
import io
import lzma
import re
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from os import PathLike
from pathlib import Path
from types import MethodType
from typing import IO, Any

from charset_normalizer import from_bytes

from tallystick.election.errors import InputError, refuse
from tallystick.election.text import natural
from tallystick.formats import limits
from tallystick.formats.options import ReaderSettings
from tallystick.formats.workbooks import sheet_csv

HEAD_BYTES = 4096
PREVIEW_BYTES = 1 << 16
ENCODING_SAMPLE_BYTES = 1 << 20
MOST_SORTED = 50_000
_FIELDS = ("header_offset", "compress_size", "file_size", "CRC", "compress_type", "flag_bits")
_PACKING = struct.Struct("<3QI2H")
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
# What zipfile raises for a password, an unknown method or a nonsensical header.
_UNOPENABLE = (*_DAMAGE, RuntimeError, ValueError, OverflowError, struct.error)

FilePath = str | PathLike[str]


@dataclass(slots=True, eq=False)
class Member:
    """One file. `name` is for messages, and never becomes a path. `opened` shows whether a reader used it."""

    name: str
    opener: Callable[[], Any]
    opened: bool = False

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self.opened = True
        try:
            opened = self.opener()
        except _UNOPENABLE as error:
            raise _unreadable(self.name, error) from None
        try:
            with opened as file:
                yield file
        except _DAMAGE as error:
            raise _unreadable(self.name, error) from None

    def read(self, size: int = -1) -> bytes:
        """The first `size` bytes, or the whole of a file that is small enough to hold."""
        with self.open() as file:
            content = file.read(limits.MOST_BYTES_HELD + 1 if size < 0 else size)
        limits.check(len(content), limits.MOST_BYTES_HELD, "bytes", self.name)
        return content

    @property
    def head(self) -> bytes:
        return _head(self)

    @property
    def is_json(self) -> bool:
        return self.head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")

    @property
    def preview(self) -> str:
        """The start of `text()`, for recognising a table."""
        return _preview(self)

    @property
    def basename(self) -> str:
        return self.name.replace("\\", "/").rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.name.removesuffix(self.basename)

    @property
    def encoding(self) -> str:
        return _encoding(self.read(ENCODING_SAMPLE_BYTES), ENCODING_SAMPLE_BYTES)

    @contextmanager
    def text(self, *, keep_crlf: bool = False) -> Iterator[IO[str]]:
        """The content as text with `\\n` line ends. A workbook gives its first worksheet as CSV.

        `keep_crlf` spares a reader that takes `\\r\\n` too the time of changing it.
        """
        if is_workbook(self):
            yield io.TextIOWrapper(io.BytesIO(_first_sheet(self)), "utf-8")
            return
        _refuse_old_workbook(self)
        encoding = self.encoding
        newline = "\n" if keep_crlf and not re.search(rb"\r[^\n]", self.read(PREVIEW_BYTES)) else None
        with self.open() as file:
            yield io.TextIOWrapper(file, encoding, "replace", newline)


class Delivery(list[Member]):
    """All the files that came together, and what the user said about reading them."""

    def __init__(self, members: Iterable[Member], settings: ReaderSettings) -> None:
        super().__init__(members)
        self.settings = settings


def by_folder(members: Iterable[Member]) -> dict[str, list[Member]]:
    folders: dict[str, list[Member]] = {}
    for member in members:
        folders.setdefault(member.folder, []).append(member)
    return folders


def existing(path: FilePath, name: str = "") -> Path:
    """The path, unless nothing is there. `name` is what the message calls it."""
    if not (path := Path(path)).exists():
        raise refuse("There is no such file.", "Check the name and the folder.", name or str(path))
    return path


@contextmanager
def unpacked(path: FilePath, name: str = "") -> Iterator[list[Member]]:
    """Every file at the path, in natural order unless there are very many. A workbook is one file."""
    path = existing(path, name)
    name = name or str(path)
    files = {name: path}
    if path.is_dir():
        inner = {p.relative_to(path).as_posix(): p for p in sorted(path.rglob("*")) if p.is_file()}
        files = {f"{name}/{label}": p for label, p in inner.items() if not is_litter(label)}
    with ExitStack() as stack:
        stack.callback(_first_sheet.cache_clear)
        unpacker = _Unpacker(name, stack)
        members = [
            m for label, p in files.items() for m in unpacker.expand(Member(label, partial(p.open, "rb")))
        ]
        yield members if len(members) > MOST_SORTED else sorted(members, key=lambda m: natural(m.name))


def _refuse_old_workbook(member: Member) -> None:
    if member.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise refuse("This is an old or password-protected workbook.", "Save it as xlsx or CSV.", member.name)


def is_workbook(member: Member) -> bool:
    if not member.head.startswith(b"PK\x03\x04"):
        return False
    with member.open() as file, _archive(file, member.name) as archive:
        return "xl/workbook.xml" in archive.NameToInfo


class _Unpacker:
    def __init__(self, name: str, stack: ExitStack) -> None:
        self.name, self.stack, self.members, self.size = name, stack, 0, 0

    def expand(self, member: Member, depth: int = 0) -> Iterator[Member]:
        limits.check(depth, limits.MOST_NESTING, "archives one inside another", member.name)
        if member.head.startswith(b"\x1f\x8b"):
            yield from self.expand(Member(member.name, partial(_Gunzipped.of, member)), depth + 1)
        elif member.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from self._unzip(member, depth)
        else:
            yield member

    def _unzip(self, member: Member, depth: int) -> Iterator[Member]:
        with ExitStack() as own:
            archive = _archive(self._seekable(member, depth, own), member.name)
            if "xl/workbook.xml" in archive.NameToInfo:
                yield member
                return
            self.stack.enter_context(own.pop_all())
        infos = archive.infolist()
        self.members += len(infos)
        self.size += sum(info.file_size for info in infos)
        limits.check(self.members, limits.MOST_MEMBERS, "files", self.name)
        limits.check(self.size, limits.MOST_UNPACKED_BYTES, "bytes when unpacked", self.name)
        limits.check_packing(sum(i.file_size for i in infos), archive.start_dir, member.name)
        # An export may be millions of files, so each gives up its ZipInfo and keeps the least that opens it.
        opener = partial(_open_packed, archive)
        archive.NameToInfo.clear()
        infos.reverse()
        while infos:
            info = infos.pop()
            if (info.file_size or not info.filename.endswith("/")) and not is_litter(info.filename):
                inner = Member(f"{member.name}/{info.filename}", MethodType(opener, _packed(info)))
                # Exports hold up to millions of these, which are never archives.
                plain = info.filename.endswith((".xml", ".json", ".png", ".tif"))
                yield from [inner] if plain else self.expand(inner, depth + 1)

    @staticmethod
    def _seekable(member: Member, depth: int, stack: ExitStack) -> IO[bytes]:
        """Seeking in a packed file unpacks it from the start, so an inner archive is copied out first."""
        if not depth:
            file: IO[bytes] = stack.enter_context(member.opener())
            return file
        copy = stack.enter_context(tempfile.SpooledTemporaryFile(1 << 20))  # noqa: SIM115
        with member.open() as source:
            shutil.copyfileobj(source, copy)
        return copy


def _packed(info: zipfile.ZipInfo) -> bytes:
    return _PACKING.pack(*attrgetter(*_FIELDS)(info)) + info.orig_filename.encode()


def _open_packed(archive: zipfile.ZipFile, packed: bytes) -> IO[bytes]:
    info = zipfile.ZipInfo(packed[_PACKING.size :].decode())
    for name, value in zip(_FIELDS, _PACKING.unpack_from(packed), strict=True):
        setattr(info, name, value)
    return archive.open(info)


def _archive(file: IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except _UNOPENABLE as error:
        raise _unreadable(name, error) from None
    infos = archive.infolist()
    # zipfile lists fewer files without complaint if a damaged entry swallows those after it, or if a cut
    # leaves an inner archive's index at the end.
    swallowed = any(b"PK\x01\x02" in i.comment + i.extra or "PK\x01\x02" in i.orig_filename for i in infos)
    if swallowed or min((info.header_offset for info in infos), default=0):
        raise _unreadable(name, "the archive's index is damaged")
    return archive


class _Gunzipped(io.RawIOBase):
    """A .gz does not state its true size, so the limits are checked as it is read."""

    def __init__(self, member: Member) -> None:
        self._name, self._packed = member.name, member.opener()
        self._file = gzip.GzipFile(fileobj=self._packed)

    @classmethod
    def of(cls, member: Member) -> IO[bytes]:
        return io.BufferedReader(cls(member))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._file.read(min(len(buffer), 1 << 22))
        buffer[: len(content)] = content
        limits.check(self._file.tell(), limits.MOST_UNPACKED_BYTES, "bytes when unpacked", self._name)
        limits.check_packing(self._file.tell(), self._packed.tell(), self._name)
        return len(content)

    def close(self) -> None:
        self._packed.close()
        super().close()


def is_litter(path: str) -> bool:
    """Files that operating systems and office programs leave beside the real ones."""
    name = path.rpartition("/")[2]
    return "__MACOSX/" in f"{path}/" or name.startswith(("._", "~$", ".~lock", ".DS_Store", "Thumbs.db"))


def _unreadable(name: str, error: object) -> InputError:
    return refuse(f"The file cannot be read: {error}.", "Copy or export it again, with no password.", name)


def _encoding(sample: bytes, asked: int) -> str:
    if len(sample) == asked and b"\0" not in sample:
        # The sample may end inside a character.
        sample = sample.rstrip(bytes(range(128, 256)))
    # Text that is valid UTF-8 is hardly ever anything else, though it may score better as another encoding.
    matches = from_bytes(
        sample, cp_isolation=["utf_16"] * (b"\0" in sample) + ["utf_8", "cp1252"], threshold=1
    )
    names = [name for match in matches for name in match.could_be_from_charset]
    return "utf-8-sig" if not names or ("utf_8" in names and "utf_16" not in names) else matches[0].encoding


@lru_cache(maxsize=1)
def _head(member: Member) -> bytes:
    opened, head = member.opened, member.read(HEAD_BYTES)
    member.opened = opened
    return head


@lru_cache(maxsize=1)
def _preview(member: Member) -> str:
    if member.head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(
        (b"<", b"{", b"\x89PNG", b"%PDF", b"II*", b"\xff\xd8")
    ):
        return ""
    opened = member.opened
    start = _first_sheet(member)[:PREVIEW_BYTES] if is_workbook(member) else member.read(PREVIEW_BYTES)
    member.opened = opened
    return io.TextIOWrapper(io.BytesIO(start), _encoding(start, PREVIEW_BYTES), errors="replace").read()


@lru_cache(maxsize=2)
def _first_sheet(member: Member) -> bytes:
    return sheet_csv(member.read(), member.name)
