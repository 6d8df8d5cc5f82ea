"""Wraps plain ITM trace in frames, as stream 1."""
import struct

TPIU_SYNC = b"\xff\xff\xff\x7f"
TPIU_FRAMES_BETWEEN_SYNCS = 64
TPIU_PAYLOAD = 14
OFLOW_PAYLOAD = 1024


def tpiu_frame(data: bytes) -> bytes:
    """It names its stream anew, as a Cortex-M's formatter does."""
    frame, low_bits = bytearray(b"\x03" + data), 0
    for at in range(2, len(frame), 2):
        low_bits |= (frame[at] & 1) << at // 2
        frame[at] &= 0xFE
    return bytes(frame) + struct.pack("B", low_bits)


def in_tpiu_frames(trace: bytes) -> bytes:
    """Zeros fill the last frame, and a sync packet ends them."""
    trace += bytes(5 + -(len(trace) + 6) % TPIU_PAYLOAD) + b"\x80"
    return b"".join((b"" if number % TPIU_FRAMES_BETWEEN_SYNCS else TPIU_SYNC) + tpiu_frame(trace[at:at + TPIU_PAYLOAD])
                    for number, at in enumerate(range(0, len(trace), TPIU_PAYLOAD)))


def stuff(content: bytes) -> bytes:
    stuffed = bytearray()
    for run in content.split(b"\0"):
        for at in range(0, len(run) + 1, 254):
            stuffed += struct.pack("B", len(run[at:at + 254]) + 1) + run[at:at + 254]
    return bytes(stuffed)


def in_oflow_frames(trace: bytes) -> bytes:
    contents = (b"\x01" + trace[at:at + OFLOW_PAYLOAD] for at in range(0, len(trace), OFLOW_PAYLOAD))
    return b"".join(stuff(content + struct.pack("B", -sum(content) % 256)) + b"\0" for content in contents)
