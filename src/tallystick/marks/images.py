"""The pages in files, folders and zips, and their pixels."""

import io
import struct
import threading
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from tallystick.election.errors import refuse
from tallystick.election.text import natural
from tallystick.formats.sources import FilePath, existing, is_litter
from tallystick.marks.pixels import Array

PDF_DPI = 200
WIDEST_INCHES = 13
FEWEST_PIXELS_ACROSS = 600
ENOUGH_PIXELS_ACROSS = 1200
MOST_PIXELS = 80_000_000
MOST_MEMBER_BYTES = 1 << 30
# With these three imported, Pillow does not load its other forty formats.
FORMATS = (
    JpegImagePlugin.JpegImageFile.format,
    PngImagePlugin.PngImageFile.format,
    TiffImagePlugin.TiffImageFile.format,
)
SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".tif", ".tiff", ".pdf", ".zip", ".bmp", ".gif", ".webp", ".heic", ".avif"),
    *(".jp2", ".jxl", ".pbm", ".pgm", ".ppm", ".pnm", ".gz", ".tgz", ".tar", ".7z", ".rar"),
)
"""Files that may hold ballots. Those that cannot be read are refused, and never passed over."""
PDF, ZIP, TIFF = b"%PDF", b"PK\x03\x04", (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", PDF, *TIFF)

# What Pillow, PDFium and zipfile raise on a damaged file.
_DAMAGE = (
    *(OSError, EOFError, ValueError, SyntaxError, RuntimeError, TypeError, KeyError, struct.error),
    *(zipfile.BadZipFile, zlib.error, cv2.error, Image.DecompressionBombError),
)
# PDFium is not thread-safe, and a cluster's workers may have threads.
_PDFIUM = threading.Lock()


class Refused(Exception):
    """One page cannot be read. The message says why."""


class Page(NamedTuple):
    """A page of the file at `path`, or of its `member` if that is a zip. `stamp` changes with the file."""

    name: str
    path: str
    member: str = ""
    number: int = 0
    stamp: str = ""


def pages_in(sources: Iterable[FilePath], skip: Path | None = None) -> Iterator[Page]:
    """Every page, in natural order, leaving out the folder `skip` and files that are plainly not pictures."""
    paths = [existing(source) for source in sources]
    if not paths:
        raise refuse("No images were given.", "Give JPEG, PNG, TIFF or PDF files, folders or zips.")
    return _listed(paths, skip.resolve() if skip else None)


def _listed(paths: list[Path], skip: Path | None) -> Iterator[Page]:
    for path in paths:
        for file in _files(path, skip):
            status = file.stat()
            stamp = f"{status.st_size}:{status.st_mtime_ns}"
            yield from _pages(Page(file.as_posix(), str(file.resolve()), stamp=stamp), named=file == path)


def load(page: Page, *, reduce: bool = True) -> Array:
    """The page in grey. With `reduce`, a JPEG of 300 dpi or more is decoded at a fraction of its size."""
    try:
        with _opened(page) as file:
            if _head(file) == ZIP:
                raise ValueError(
                    "a zip inside a zip; unpack it first"
                    if page.member
                    else "the zip is damaged or cut short"
                )
            grey = _rendered(file, page.number) if _head(file) == PDF else _decoded(file, page.number, reduce)
    except UnidentifiedImageError:
        raise Refused("unreadable: not a JPEG, PNG, TIFF or PDF file, or a damaged one") from None
    except _DAMAGE as error:
        raise Refused(f"unreadable: {error}") from None
    if min(grey.shape) < FEWEST_PIXELS_ACROSS:
        raise Refused(f"partial or too coarse: only {grey.shape[1]} by {grey.shape[0]} pixels")
    if max(grey.shape) > 5 * min(grey.shape):
        raise Refused("partial or foreign: the image is a narrow strip")
    return _undithered(grey)


def text_runs(page: Page) -> list[tuple[str, Array]]:
    """A PDF page's runs of text, each with its left, top, right and bottom in the pixels of `load`."""
    with _opened(page) as file:
        if _head(file) != PDF:
            return []
        with _pdf(file) as document:
            sheet = document[page.number]
            if sheet.get_rotation():
                return []
            text, (left, _, _, top) = sheet.get_textpage(), sheet.get_bbox()
            boxes = [text.get_rect(i) for i in range(text.count_rects())]
            return [
                (
                    text.get_text_bounded(a, b, c, d),
                    np.array([a - left, top - d, c - left, top - b]) * _pdf_scale(sheet),
                )
                for a, b, c, d in boxes
            ]


def release() -> None:
    """Close the zips that this process holds open."""
    _archive.cache_clear()
    _member.cache_clear()


def _files(path: Path, skip: Path | None) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for name in sorted((child.name for child in path.iterdir()), key=natural):
        child = path / name
        if not is_litter(name) and not (child.is_dir() and child.resolve() == skip):
            yield from _files(child, skip) if child.is_dir() or child.is_file() else ()


def _pages(page: Page, *, named: bool = False) -> Iterator[Page]:
    """A damaged file stands as one page, so that it is refused with its reason."""
    try:
        with _opened(page, whole=False) as file:
            head = _head(file)
        members = _archive(page.path, page.stamp).namelist() if head == ZIP and not page.member else None
        count = _count(page, head)
    except _DAMAGE:
        yield page
        return
    if members is not None:
        for member in sorted(members, key=natural):
            if not member.endswith("/") and not is_litter(member):
                yield from _pages(page._replace(name=f"{page.name}/{member}", member=member))
    elif count > 1:
        yield from (page._replace(name=f"{page.name}#{i + 1}", number=i) for i in range(count))
    elif named or head.startswith(SIGNATURES) or page.name.lower().endswith(SUFFIXES):
        yield page


def _count(page: Page, head: bytes) -> int:
    if head == PDF:
        with _opened(page) as file, _pdf(file) as document:
            return len(document)
    if head in TIFF:
        with _opened(page) as file, _image(file) as image:
            return int(getattr(image, "n_frames", 1))
    return 1


def _head(file: IO[bytes]) -> bytes:
    head = file.read(4)
    file.seek(0)
    return head


def _opened(page: Page, *, whole: bool = True) -> IO[bytes]:
    if not page.member:
        return Path(page.path).open("rb")
    if whole:
        return io.BytesIO(_member(page.path, page.stamp, page.member))
    return _archive(page.path, page.stamp).open(page.member)


@lru_cache(maxsize=2)
def _archive(path: str, stamp: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


@lru_cache(maxsize=1)
def _member(path: str, stamp: str, member: str) -> bytes:
    archive = _archive(path, stamp)
    if archive.getinfo(member).file_size > MOST_MEMBER_BYTES:
        raise ValueError("over 1 GB inside a zip; unpack it first")
    return archive.read(member)


@contextmanager
def _pdf(file: IO[bytes]) -> Iterator[Any]:
    import pypdfium2

    with _PDFIUM, pypdfium2.PdfDocument(file) as document:
        yield document


@contextmanager
def _image(file: IO[bytes]) -> Iterator[Image.Image]:
    with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as image:
        yield image


def _rendered(file: IO[bytes], index: int) -> Array:
    with _pdf(file) as document:
        sheet = document[index]
        scale = _pdf_scale(sheet)
        _check_size(*(side * scale for side in sheet.get_size()))
        return np.array(sheet.render(scale=scale, grayscale=True).to_pil().convert("L"))


def _pdf_scale(sheet: Any) -> float:
    """Pixels to a point. A page wider than any ballot is a scan that was wrapped without its resolution."""
    width = float(min(sheet.get_size()))
    return PDF_DPI / 72 if width <= 72 * WIDEST_INCHES else PDF_DPI * 8.5 / width


def _undithered(grey: Array) -> Array:
    """A scanner in halftone mode gives grey paper as black specks, which would look like ink."""
    rows = grey[::64]
    flips = np.count_nonzero(cv2.absdiff(rows[:, 1:], rows[:, :-1]) > 200)
    return cv2.GaussianBlur(grey, (0, 0), 1.1) if flips > 0.07 * rows.size else grey


def _decoded(file: IO[bytes], index: int, reduce: bool) -> Array:
    with _image(file) as image:
        try:
            image.seek(index)
        except _DAMAGE:
            raise ValueError("the file is damaged or cut short here, and any later pages are lost") from None
        _check_size(*image.size)
        if image.format in ("JPEG", "MPO"):
            return _jpeg(file, min(image.size) // ENOUGH_PIXELS_ACROSS if reduce else 1)
        if image.mode.startswith("I;16"):
            return np.asarray(np.asarray(image) >> 8, np.uint8)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image if image.mode == "L" else image.convert("L"))


def _jpeg(file: IO[bytes], spare: int) -> Array:
    """OpenCV decodes straight into an array, which saves a tenth of Pillow's time."""
    size = cv2.IMREAD_REDUCED_GRAYSCALE_4 if spare >= 4 else cv2.IMREAD_REDUCED_GRAYSCALE_2 * (spare >= 2)
    file.seek(0)
    grey = cv2.imdecode(np.frombuffer(file.read(), np.uint8), size | cv2.IMREAD_IGNORE_ORIENTATION)
    if grey is None:
        raise ValueError("the JPEG is damaged or cut short")
    return grey


def _check_size(width: float, height: float) -> None:
    if width * height > MOST_PIXELS:
        raise ValueError(f"over {MOST_PIXELS:,} pixels")
