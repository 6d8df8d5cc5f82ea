#!/usr/bin/env python3
"""memory.py BUILD-FOLDER [KIND...]: peak memory of each command on a flood, and on one ten times as large."""
import os
import pty
import select
import subprocess
import sys
import tempfile
import termios

# The smaller flood is already past the limit.
FLOODS = {"addresses": 600_000, "tasks": 200_000, "exceptions": 200_000, "calls": 120_000, "levels": 100_000,
          "units": 50_000, "counters": 50_000, "text": 1_100_000}
COMMANDS = {"report": ["report", "--lines"], "json": ["report", "--json"], "windows": ["--lines", "-d", "0.1"],
            "record": ["record", "-o", "out", "--force"], "graph": ["graph"]}
COMMANDS.update({name: ["export", "--format", name, "-o", name, "--force"]
                 for name in ("ctf", "perfetto", "callgrind", "folded", "flamegraph", "csv")})


def peak_megabytes(process):
    return os.wait4(process.pid, 0)[2].ru_maxrss / 1024


def measure_command(line):
    return peak_megabytes(subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


def measure_screen(line):
    """Plays the file to its end, as fast as the screen will, with the overview on show."""
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (50, 160))
    process = subprocess.Popen(["setsid", "--ctty", *line, "-d", "0.1", "--trigger", "off"],
                               stdin=slave, stdout=slave, stderr=slave,
                               env={**os.environ, "TERM": "xterm-256color"})
    shown = os.read(master, 65536)
    while b"REPLAY" not in shown and b"ENDED" not in shown:
        shown += os.read(master, 65536)
    os.write(master, b"}" * 10)
    while b"ENDED" not in shown:
        # Ctrl-L, since curses sends only the letters that changed.
        if not select.select([master], [], [], 1)[0]:
            os.write(master, b"\f")
        shown = shown[-8:] + os.read(master, 65536)
    os.write(master, b"Q")
    return peak_megabytes(process)


def measure_all(build, kind, count):
    with open("flood", "wb") as flood:
        subprocess.run([f"{build}/tests/soak/make-flood", kind, str(count)], stdout=flood, check=True)
    itmtop = [f"{build}/itmtop"]
    trace = ["flood", f"{build}/tests/fixtures/simple.elf", "--clock", "72M", "--tasks", "dwt:0"]
    return [measure_screen(itmtop + trace)] + [measure_command(itmtop + words + trace) for words in COMMANDS.values()]


def main():
    build = os.path.abspath(sys.argv[1])
    print(f"{'MB':10}" + "".join(f"{name:>11}" for name in ["screen", *COMMANDS]))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for kind in sys.argv[2:] or FLOODS:
            pairs = zip(measure_all(build, kind, FLOODS[kind]), measure_all(build, kind, 10 * FLOODS[kind]))
            print(f"{kind:10}" + "".join(f"{f'{small:.0f}/{large:.0f}':>11}" for small, large in pairs), flush=True)


main()
