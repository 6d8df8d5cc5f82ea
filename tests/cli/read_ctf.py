"""read_ctf.py FOLDER: what the babeltrace2 program prints of a trace, as JSON."""
import json
import re
import subprocess
import sys

EVENT = re.compile(r"\[(\d+)\] (\w+): \{ cpu_id = (\d+) \}, \{(.*)\}")
FIELD = re.compile(r'(\w+) = ("(?:[^"\\]|\\.)*"|\w+)')
DISCARDED = re.compile(r"WARNING: Tracer discarded (\d+) events? between \[([\d:.]+)\] and \[([\d:.]+)\] .*")


def babeltrace(*options):
    done = subprocess.run(["babeltrace2", sys.argv[1], *options], capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.splitlines(), done.stderr.splitlines()


def whole(pattern, line):
    return (pattern.fullmatch(line) or sys.exit(f"unexpected from babeltrace2: {line}")).groups()


def value_of(text):
    """Hexadecimal stays text, so that a test can see the base."""
    if text[0] == '"':
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    return text if text.startswith("0x") else int(text)


def event_of(line):
    tick, name, core, fields = whole(EVENT, line)
    return {"tick": int(tick), "event": name, "core": int(core), **{k: value_of(v) for k, v in FIELD.findall(fields)}}


def discarded_of(line, frequency):
    """A warning has times of day, even among ticks."""
    count, *times = whole(DISCARDED, line)
    seconds = [sum(float(part) * unit for part, unit in zip(time.split(":"), (3600, 60, 1))) for time in times]
    return {"count": int(count), "from": round(seconds[0] * frequency), "to": round(seconds[1] * frequency)}


events, warnings = babeltrace("--clock-cycles", "--clock-gmt", "--no-delta")
details = "\n".join(babeltrace("--component=sink.text.details")[0])
environment = re.search(r"Environment \(.*\n((?: {6}.*\n)*)", details).group(1)
hertz = int(re.search(r"Frequency \(Hz\): (.*)", details).group(1).replace(",", ""))
trace = {
    "frequency": hertz,
    "environment": dict(line.strip().split(": ", 1) for line in environment.splitlines()),
    "events": [event_of(line) for line in events],
    "discarded": [discarded_of(line, hertz) for line in warnings],
}
print(json.dumps(trace))
