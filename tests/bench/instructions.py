"""How fast instruction trace is decoded. The trace is the demo's, from the virtual board's encoder."""
import os
import resource
import subprocess
from pathlib import Path

from board import TOP

COPIES = 40
FASTEST_SWO_MEGABYTES = 2.4  # an ST-Link V3's, which is more than any probe reads from a buffer


def child_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def decoding_rates(itmtop: Path, scratch: Path) -> None:
    elf, one, many = itmtop.parent / "firmware/demo.elf", scratch / "one.etm", scratch / "many.etm"
    for version in (3, 4):
        subprocess.run([TOP / "tests/board/with-probe", "stlink-v2", f"--firmware={elf}", "--do=run 20", f"--do=etm {one} {version}",
                        "--do=run 200", "--do=etm-end", "--", "true"], env={**os.environ, "TOP_BUILDDIR": str(itmtop.parent)}, check=True)
        many.write_bytes(one.read_bytes() * COPIES)
        count = Path(f"{one}.txt").read_text().count("0x") * COPIES
        seconds = min(child_seconds([str(itmtop), "instructions", "--counts", str(many), str(elf)]) for _ in range(3))
        rate = many.stat().st_size / 1e6 / seconds
        print(f"ETMv{version}: {rate:.1f} MB and {count / 1e6 / seconds:.0f} million instructions per CPU second; "
              f"{rate / FASTEST_SWO_MEGABYTES:.1f} times the fastest SWO (at least 1)")
