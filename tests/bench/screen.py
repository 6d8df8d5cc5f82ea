"""A program on a pseudo-terminal, and a live stream to feed it."""
import itertools
import os
import pty
import re
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from typing import Iterator

PATIENCE_SECONDS = 60
REPAINT = b"\x0c"
FRAME = re.compile(rb"\x1b\[2J.*Quit", re.DOTALL)  # from clearing the screen to the last word of the footer


class Screen:
    def __init__(self, terminal: int, pid: int, started: float) -> None:
        self.terminal = terminal
        self.pid = pid
        self.started = started

    def read_frame(self) -> bytes:
        seen = b""
        while not FRAME.search(seen):
            if not select.select([self.terminal], [], [], PATIENCE_SECONDS)[0]:
                sys.exit("no whole frame appeared on the screen")
            try:
                seen += os.read(self.terminal, 1 << 16)
            except OSError:
                sys.exit(f"the program ended, after {seen[-300:]!r}")
        return seen

    def settle(self) -> None:
        while select.select([self.terminal], [], [], 0.005)[0]:
            os.read(self.terminal, 1 << 16)

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                os.read(self.terminal, 1 << 16)

    def quit(self) -> None:
        os.write(self.terminal, b"q")
        with suppress(OSError):  # the terminal's other end closes
            self.watch(PATIENCE_SECONDS)

    def seconds_to_answer(self, key: bytes) -> float:
        """A repaint follows the key, so that the answer always ends alike."""
        self.settle()
        pressed = time.monotonic()
        os.write(self.terminal, key + REPAINT)
        self.read_frame()
        return time.monotonic() - pressed

    def text_after(self, key: bytes) -> str:
        self.seconds_to_answer(key)
        self.settle()
        os.write(self.terminal, REPAINT)
        return re.sub(r"\x1b(\[[0-9;?]*[A-Za-z]|\(.)", " ", self.read_frame().decode(errors="replace"))


@contextmanager
def on_screen(command: list[str]) -> Iterator[Screen]:
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "COLUMNS": "120", "LINES": "40"}
    started = time.monotonic()
    with subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        try:
            yield Screen(ours, process.pid, started)
        finally:
            process.kill()
            os.close(ours)


class Stream:
    """Serves copies of a trace on the loopback interface, at a steady rate."""

    def __init__(self, trace: bytes, copies: int, bytes_per_second: float, chunk: int = 1 << 15) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(PATIENCE_SECONDS)
        self.source = f"tcp:127.0.0.1:{self.listener.getsockname()[1]}"
        self.longest_block_seconds = self.seconds = 0.0
        self.sender = threading.Thread(target=self.send, args=(trace, copies, bytes_per_second, chunk), daemon=True)
        self.sender.start()

    def send(self, trace: bytes, copies: int, bytes_per_second: float, chunk: int) -> None:
        self.connection = self.listener.accept()[0]
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        began = time.monotonic()
        for copy, at in itertools.product(range(copies), range(0, len(trace), chunk)):
            time.sleep(max(0.0, began + (copy * len(trace) + at) / bytes_per_second - time.monotonic()))
            offered = time.monotonic()
            self.connection.sendall(trace[at:at + chunk])
            self.longest_block_seconds = max(self.longest_block_seconds, time.monotonic() - offered)
        self.seconds = time.monotonic() - began

    def close(self) -> None:
        self.connection.close()
        self.listener.close()
