"""DSH's session logs, read from disk."""

import json
from functools import lru_cache

import zstandard


def log_files(home, session_id="*"):
    return {path.parent.name: path for path in home.glob(f"sessions/*/{session_id}/session.v4.jsonl.zstd")}


def read_records(path):
    """The header, then the events. A frame that is half written, or was cut by a kill, is left out."""
    return list(_records(path.read_bytes()))


@lru_cache(maxsize=16)  # tests poll
def _records(data):
    pieces, decompressor = [], zstandard.ZstdDecompressor()
    while data:
        frame = decompressor.decompressobj()
        piece = frame.decompress(data)
        if not frame.eof:
            break
        pieces.append(piece)
        data = frame.unused_data
    return [json.loads(line) for line in b"".join(pieces).splitlines()]
