"""Reads a .pftrace file with Perfetto's own classes, and prints its events as those of the JSON export.

Beginnings and ends are paired as Perfetto's trace processor does it: by time, and then in the order of the file.
"""
import collections
import json
import sys

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent


def value_of(annotation):
    if annotation.array_values:
        return [value_of(element) for element in annotation.array_values]
    kind = annotation.WhichOneof("value")
    return getattr(annotation, kind) if kind else None


with open(sys.argv[1], "rb") as file:
    trace = Trace.FromString(file.read())
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, "there are fields that Perfetto does not know"

tracks = {p.track_descriptor.uuid: p.track_descriptor for p in trace.packet if p.HasField("track_descriptor")}
events, open_slices = [], collections.defaultdict(list)
for packet in sorted((p for p in trace.packet if p.HasField("track_event")), key=lambda p: p.timestamp):
    event = packet.track_event
    track = tracks[event.track_uuid]
    assert packet.trusted_packet_sequence_id and track.parent_uuid in tracks
    assert track.HasField("counter") == (event.type == TrackEvent.TYPE_COUNTER)
    if event.type == TrackEvent.TYPE_SLICE_END:
        begun = open_slices[track.uuid].pop()
        begun["dur"] = (packet.timestamp - round(begun["ts"] * 1000)) / 1000
        continue
    row = {"ts": packet.timestamp / 1000}
    if event.type == TrackEvent.TYPE_COUNTER:
        row.update(name=track.name, args={"value": event.double_counter_value})
    else:
        row.update(name=event.name, cat=event.categories[0], tid=track.uuid,
                   args={annotation.name: value_of(annotation) for annotation in event.debug_annotations})
    if event.type == TrackEvent.TYPE_SLICE_BEGIN:
        open_slices[track.uuid].append(row)
    events.append(row)
assert not any(open_slices.values())
json.dump({"traceEvents": events}, sys.stdout)
