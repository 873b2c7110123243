"""Opens files of any codec that Spark writes, by their content, and guards against absurd expansion."""

import gzip
import io
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import IO, Any, TypeAlias

import cramjam
import zstandard

from spark_env.importers.storage.files import File, is_clutter, is_other_alibaba_table
from spark_env.support.errors import InputError

Progress: TypeAlias = Callable[[int], object]
"""A function that is told how many more stored bytes have been read."""

MAX_LINE_BYTES = 512 * 2**20
"""A large query's plan takes a line of 100 MB or so."""
_MAX_BLOCK_BYTES = 64 * 2**20
MAX_EXPANSION = 1000
_ALWAYS_ALLOWED_BYTES = 16 * 2**20
_CHUNK_BYTES = 2**16
_ZSTD_STEP_BYTES = 2**10  # So little unpacks to 32 MB at most.
_LZ4_MAGIC, _SNAPPY_MAGIC = b"LZ4Block", b"\x82SNAPPY\x00"
_LZ4_HEADER, _LZ4_STORED_RAW = struct.Struct("<8sBIII"), 0x10


@contextmanager
def unpacked(
    file: File, progress: Progress = lambda _: None, *, may_be_cut: bool = True
) -> Iterator[io.BufferedReader]:
    """The file's content. If it may be cut, as a running application's log is, it then just ends."""
    try:
        with file.open() as raw:
            stream = _buffered(_guarded_chunks(raw, file.zip_ratio, progress, may_be_cut))
            yield _buffered(_only_member(stream)) if stream.peek()[257:262] == b"ustar" else stream
    except EOFError:
        raise InputError("the compressed data is cut short") from None
    except (
        zlib.error,
        UnicodeDecodeError,  # Of a name in a zip file.
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        tarfile.TarError,
        zstandard.ZstdError,
        cramjam.DecompressionError,
    ) as error:
        raise InputError(f"damaged compressed data ({error})") from None
    except RuntimeError as error:  # How zipfile refuses passwords and unknown methods.
        raise InputError(str(error)) from None


def lines_of(stream: IO[Any]) -> Iterator[Any]:
    """The lines of a binary or text stream."""
    number = 0
    while line := stream.readline(MAX_LINE_BYTES + 1):
        number += 1
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"line {number} is longer than the limit of {MAX_LINE_BYTES >> 20} MB")
        yield line


def _buffered(chunks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_ChunkStream(chunks), _CHUNK_BYTES)


def _only_member(stream: io.BufferedReader) -> Iterator[bytes]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for number, member in enumerate(filter(_may_be_input, archive)):
            if number:
                raise InputError("a tar file with several files in it; unpack it first")
            if content := archive.extractfile(member):
                yield from _read_all(content.read)


def _may_be_input(member: tarfile.TarInfo) -> bool:
    name = member.name.rpartition("/")[2]
    return member.isfile() and not (is_clutter(name) or is_other_alibaba_table(name))


def _guarded_chunks(
    raw: IO[bytes], zip_ratio: float, progress: Progress, may_be_cut: bool
) -> Iterator[bytes]:
    consumed = produced = line_bytes = longest_line_bytes = 0
    with suppress(EOFError) if may_be_cut else nullcontext():
        for chunk in _chunks(raw):
            progress(raw.tell() - consumed)
            consumed, produced = raw.tell(), produced + len(chunk)
            # A huge plan repeats itself and packs very well, so the longest line does not count.
            line_bytes = 0 if b"\n" in chunk else line_bytes + len(chunk)
            longest_line_bytes = max(longest_line_bytes, min(line_bytes, MAX_LINE_BYTES))
            if produced - longest_line_bytes > _ALWAYS_ALLOWED_BYTES + MAX_EXPANSION * consumed / zip_ratio:
                raise InputError(f"unpacks to more than {MAX_EXPANSION:,} times its size, which is the limit")
            yield chunk


def _chunks(raw: IO[bytes]) -> Iterator[bytes]:
    start = raw.read(8)
    raw.seek(0)
    if start == _LZ4_MAGIC:
        return _lz4_blocks(raw)
    if start == _SNAPPY_MAGIC:
        return _snappy_blocks(raw)
    if start.startswith(b"\x1f\x8b"):
        return _read_all(gzip.GzipFile(fileobj=raw).read1)
    if start.startswith(zstandard.FRAME_HEADER):
        return _zstd_frames(raw)
    if start.startswith((b"ZV\x00", b"ZV\x01")):
        raise InputError("compressed with lzf, which is not read; have Spark write zstd, lz4 or snappy")
    return _read_all(raw.read)


def _read_all(read: Callable[[int], bytes]) -> Iterator[bytes]:
    return iter(lambda: read(_CHUNK_BYTES), b"")


def _zstd_frames(raw: IO[bytes]) -> Iterator[bytes]:
    """Unpack frame after frame. zstandard's own reader would take a cut for the end."""
    decompressor, frame, packed = zstandard.ZstdDecompressor(), None, b""
    while packed := packed or raw.read(_ZSTD_STEP_BYTES):
        frame = frame or decompressor.decompressobj()
        yield from _read_all(io.BytesIO(frame.decompress(packed)).read)
        frame, packed = (None, frame.unused_data) if frame.eof else (frame, b"")
    if frame:
        raise EOFError


def _whole(raw: IO[bytes], size: int, start: bytes = b"") -> bytes:
    """Read on from `start` until there are this many bytes."""
    if len(content := start + raw.read(size - len(start))) < size:
        raise EOFError
    return content


def _lz4_blocks(raw: IO[bytes]) -> Iterator[bytes]:
    """Unpack lz4-java's framing, which the usual frame readers refuse."""
    while start := raw.read(1):
        magic, method, packed_size, size, _checksum = _LZ4_HEADER.unpack(_whole(raw, _LZ4_HEADER.size, start))
        if magic != _LZ4_MAGIC:
            raise InputError("damaged compressed data (an lz4 block has no header)")
        block, is_raw = _whole(raw, _checked_size(packed_size)), method & 0xF0 == _LZ4_STORED_RAW
        yield block if is_raw else bytes(cramjam.lz4.decompress_block(block, output_len=_checked_size(size)))


def _snappy_blocks(raw: IO[bytes]) -> Iterator[bytes]:
    """Unpack snappy-java's framing: a 16-byte header, which may recur, and blocks behind their lengths."""
    while start := raw.read(1):
        if (prefix := _whole(raw, 4, start)) == _SNAPPY_MAGIC[:4]:
            _whole(raw, 12)
            continue
        block = _whole(raw, _checked_size(int.from_bytes(prefix, "big")))
        _checked_size(cramjam.snappy.decompress_raw_len(block))
        yield bytes(cramjam.snappy.decompress_raw(block))


def _checked_size(size: int) -> int:
    if size > _MAX_BLOCK_BYTES:
        raise InputError(
            f"a compressed block claims {size:,} bytes; the limit is {_MAX_BLOCK_BYTES >> 20} MB"
        )
    return size


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
