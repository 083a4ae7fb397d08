"""Joins stdin and stdout to a socket, so that an agent can start it as a stdio MCP server. A script."""

import os
import select
import socket
import sys


def main(address: str) -> None:
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(address)
        while True:
            source = select.select([0, peer.fileno()], [], [])[0][0]
            if not (data := os.read(source, 65536)):
                return
            if source == 0:
                peer.sendall(data)
            else:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
