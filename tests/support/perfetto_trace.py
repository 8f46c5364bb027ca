"""Reads a trace with Perfetto's published protos, and fails on what its trace processor would get wrong."""

from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

TABLES = ("event_categories", "event_names", "debug_annotation_names", "debug_annotation_string_values")


class PerfettoTrace:
    def __init__(self, path):
        trace = Trace.FromString(Path(path).read_bytes())
        size = trace.ByteSize()
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == size
        self.tracks, self.slices, self.marks, self.counters = {}, [], [], defaultdict(list)
        self.resets = 0
        self._open, self._now = defaultdict(list), defaultdict(int)
        for packet in trace.packet:
            if packet.sequence_flags & TracePacket.SEQ_INCREMENTAL_STATE_CLEARED:
                self._texts = {table: {} for table in TABLES}
                self.resets += 1
            for table, entries in packet.interned_data.ListFields():
                for entry in entries:
                    assert entry.iid not in self._texts[table.name]
                    is_bytes = table.name == TABLES[-1]
                    self._texts[table.name][entry.iid] = entry.str.decode() if is_bytes else entry.name
            if packet.HasField("track_descriptor"):
                track = packet.track_descriptor
                assert track.uuid not in self.tracks and (not track.parent_uuid or track.parent_uuid in self.tracks)
                self.tracks[track.uuid] = track
            if packet.HasField("track_event"):
                self._add(packet.timestamp, packet.track_event)
        assert not any(self._open.values())

    def _add(self, time, event):
        track, stack = self.tracks[event.track_uuid], self._open[event.track_uuid]
        if event.type == TrackEvent.TYPE_COUNTER:
            return self.counters[track.name].append((time, event.double_counter_value))
        if event.type == TrackEvent.TYPE_INSTANT:
            return self.marks.append(self._slice(time, event, track))
        assert time >= self._now[track.uuid]
        self._now[track.uuid] = time
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            self.slices.append(self._slice(time, event, track, parent=stack[-1] if stack else None))
            return stack.append(self.slices[-1])
        ended = stack.pop()
        ended.duration = time - ended.start

    def _slice(self, time, event, track, parent=None):
        categories, names, keys, texts = self._texts.values()
        arguments = {}
        for argument in event.debug_annotations:
            field = argument.WhichOneof("value")
            value = getattr(argument, field)
            arguments[keys[argument.name_iid]] = texts[value] if field == "string_value_iid" else value
        return SimpleNamespace(
            start=time,
            name=names[event.name_iid],
            category=categories[event.category_iids[0]],
            track=track,
            parent=parent,
            arguments=arguments,
            flows=list(event.flow_ids),
        )

    def of(self, *categories):
        return [one for one in self.slices if one.category in categories]
