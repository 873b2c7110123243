import gzip
import io
import struct
import zipfile

import cramjam
import numpy as np
import pytest
import zstandard

from spark_env.importers.storage import streams
from spark_env.support.errors import InputError
from tests.spark_env.importers.logs import TWO_JOBS, imported, outline, two_jobs

CONTENT = two_jobs().content()


def pieces(content, size=300):
    return [content[start : start + size] for start in range(0, len(content), size)]


def lz4(content):
    blocks = [
        (bytes(cramjam.lz4.compress_block(piece, store_size=False)), len(piece)) for piece in pieces(content)
    ]
    return b"".join(
        struct.pack("<8sBIII", b"LZ4Block", 0x20, len(block), size, 0) + block for block, size in blocks
    )


def snappy(content):
    blocks = [bytes(cramjam.snappy.compress_raw(piece)) for piece in pieces(content)]
    return (
        b"\x82SNAPPY\x00"
        + struct.pack(">II", 1, 1)
        + b"".join(struct.pack(">I", len(block)) + block for block in blocks)
    )


def zstd(content):
    return b"".join(map(zstandard.compress, pieces(content)))


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("logs/app.zstd", zstd(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "codec", [gzip.compress, zstd, lz4, snappy, zipped, lambda text: text.replace(b"\n", b"\r\n")]
)
def test_each_codec_is_known_by_its_content(tmp_path, codec):
    (tmp_path / "log").write_bytes(codec(CONTENT))
    assert outline(imported(tmp_path / "log")) == TWO_JOBS


@pytest.mark.parametrize("codec", [bytes, gzip.compress, zstd, lz4, snappy, zipped])
@pytest.mark.parametrize("seed", range(12))
def test_a_log_cut_anywhere_gives_whole_jobs_or_an_error(tmp_path, codec, seed):
    packed = codec(CONTENT)
    (tmp_path / "log").write_bytes(packed[: np.random.default_rng(seed).integers(len(packed))])
    try:
        jobs = outline(imported(tmp_path / "log"))
    except InputError as error:
        assert str(error).startswith(str(tmp_path / "log"))
    else:
        assert jobs == TWO_JOBS[: len(jobs)]


@pytest.mark.parametrize(
    "names",
    [("events_2_app.gz", "events_10_app.gz"), ("eventlog-2021-06-14--20-00.gz", "eventlog")],
    ids=["rolling", "Databricks"],
)
def test_the_parts_of_a_log_are_read_in_order(tmp_path, names):
    lines = CONTENT.splitlines(keepends=True)
    for name, part in zip(names, (lines[:5], lines[5:]), strict=True):
        (tmp_path / name).write_bytes(gzip.compress(b"".join(part)))
    assert outline(imported(tmp_path)) == outline(imported(*sorted(tmp_path.iterdir()))) == TWO_JOBS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"hello", "neither a Spark event log nor"),
        (b"ZV\x01rest", "lzf"),
        (CONTENT + b"{oops\n", "line 12: not valid JSON"),
        (CONTENT + b"x" * 2**21, "line 12 is longer than the limit of 1 MB"),
        (zstandard.compress(CONTENT + (b" " * 2**19 + b"\n") * 100), "more than 1,000 times its size"),
        (struct.pack("<8sBIII", b"LZ4Block", 0x20, 2**31, 5, 0), "a compressed block claims"),
    ],
    ids=range(7),
)
def test_absurd_input_is_refused(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 2**20)
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=message):
        imported(tmp_path / "log")
