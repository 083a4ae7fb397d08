"""DSH's session logs, read from disk."""

import json

import zstandard


def log_files(home):
    return {path.parent.name: path for path in home.glob("sessions/*/*/session.v4.jsonl.zstd")}


def read_records(path):
    """The header, then the events. A frame that is half written, or was cut by a kill, is left out."""
    data, text = path.read_bytes(), b""
    while data:
        frame = zstandard.ZstdDecompressor().decompressobj()
        piece = frame.decompress(data)
        if not frame.eof:
            break
        text, data = text + piece, frame.unused_data
    return [json.loads(line) for line in text.splitlines()]
