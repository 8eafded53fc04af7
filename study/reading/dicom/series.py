"""Stacks as series: each with its role, its notes and a way to read it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from study.reading.adc import as_adc
from study.reading.dicom.image import Slice
from study.reading.dicom.pixels import Encoding
from study.reading.dicom.roles import Context, is_calculated, verdict_on
from study.reading.dicom.stacks import Stack
from study.reading.diffusion import averaged_note, geometric_mean
from study.reading.geometry import UNPLACED_NOTE, gap_notes
from study.reading.isolation import decoders_for
from study.reading.lazy import Readers, read_by_slice, read_whole
from study.reading.roles import Verdict
from study.reading.sources import key_of
from study.series import Role, Series, SourceImage
from study.volume import Values

_SERIES_THAT_MAKE_A_DYNAMIC_SCAN = 3


def series_of(scans: Sequence[Sequence[Stack]]) -> Iterator[tuple[Series, Stack]]:
    """`scans` holds the stacks of each DICOM series, in the order of their scanning."""
    repeats: dict[object, list[Stack]] = defaultdict(list)
    for stacks in scans:
        for stack in stacks:
            repeats[_protocol(stack)].append(stack)
    for stacks in scans:
        planes = len({stack.grid.plane for stack in stacks if stack.placed})
        b_values = len({stack.b_value for stack in stacks} - {None})
        several_echoes = len({stack.layout.echo_time for stack in stacks}) > 1
        for stack in stacks:
            phases = repeats[_protocol(stack)]
            if stack.phases == 1 and len(phases) < _SERIES_THAT_MAKE_A_DYNAMIC_SCAN:
                phases = [stack]
            context = Context(
                b_value=stack.b_value,
                b_values=b_values,
                slices=stack.grid.shape[0],
                thickness=stack.first.thickness,
                planes=planes,
                phases=len(phases),
            )
            verdict = verdict_on(stack.first.acquisition, context)
            parts = [f"TE {stack.layout.echo_time:g} ms"] * several_echoes
            if verdict.role is Role.DCE and len(phases) > 1:
                parts.append(f"phase {phases.index(stack) + 1}")
            elif stack.phases > 1:
                parts.append(f"volume {stack.phase + 1}")
            series = _series(stack, verdict, phases[0], ", ".join(parts))
            yield (as_adc(series) if verdict.role is Role.ADC else series), stack


def _protocol(stack: Stack) -> object:
    """Equal for the phases of a dynamic scan, also where each is a series of its own."""
    first = stack.first
    if stack.phases > 1 or not stack.placed:
        return first.instance.series_uid, stack.layout
    subtracted = "sub" in first.acquisition.description.lower()
    acquisition = first.acquisition._replace(description="")
    return acquisition, subtracted, stack.layout, first.instance.frame_of_reference


def _series(stack: Stack, verdict: Verdict, first_phase: Stack, part: str) -> Series:
    first, middle = stack.first, stack.layers[len(stack.layers) // 2][0]
    acquisition, instance = first.acquisition, first.instance
    diffusion, dynamic = verdict.role is Role.DWI, verdict.role is Role.DCE
    calculated = diffusion and is_calculated(acquisition)
    fewest, most = min(map(len, stack.layers)), max(map(len, stack.layers))
    notes = [
        *(gap_notes(stack.grid) if stack.placed else [UNPLACED_NOTE]),
        *[averaged_note(most)] * (most > 1),
        *[f"Some slices have only {fewest} of them"] * (fewest < most),
        *["Computed by the scanner, not acquired"] * calculated,
        *["The b-value is unknown"] * (diffusion and stack.b_value is None),
    ]
    family = first_phase.key if dynamic or stack.phases > 1 else ""
    return Series(
        key=stack.key,
        description=acquisition.description or f"Series {instance.series_order[2]:g}",
        part=part,
        role=verdict.role,
        role_reason=verdict.reason,
        barred=verdict.barred,
        grid=stack.grid,
        source=instance.series_uid,
        files=stack.files,
        b_value=stack.b_value if diffusion else None,
        unit="HU" if acquisition.modality == "CT" else "",
        stated_units=acquisition.units,
        calibrated=stack.placed,
        frame_of_reference=instance.frame_of_reference,
        body_part=instance.body_part,
        window=middle.mapping.window if most == 1 else None,
        inverted=instance.inverted,
        family=key_of(instance.series_uid, *stack.layout) if diffusion else family,
        seconds=_seconds_between(first_phase, stack) if dynamic else None,
        computed=calculated,
        notes=tuple(notes),
        source_images=tuple(_source_image(layer[0]) for layer in stack.layers),
        **_readers(stack),
    )


def _seconds_between(start: Stack, later: Stack) -> float | None:
    """GE gives every phase the time of the scan's start, and its delay as the trigger time."""
    first, last = (min((row[0] for row in s.layers), key=Slice.moment) for s in (start, later))
    if last.seconds is not None and first.seconds is not None and last.seconds != first.seconds:
        return round(last.seconds - first.seconds, 3)
    if last.trigger_ms is not None and first.trigger_ms is not None:
        return (last.trigger_ms - first.trigger_ms) / 1000
    return 0.0 if later is start and first.seconds is not None else None


def _source_image(one: Slice) -> SourceImage:
    return SourceImage(one.encoding.header, one.frame + 1 if one.encoding.shape[0] > 1 else None)


def _readers(stack: Stack) -> Readers:
    """Where every slice needs a part of every file, the files are gone through only once."""
    layers, first = stack.layers, stack.first
    tiled = first.size != first.encoding.shape[1:]
    if tiled or (len(layers[0]) > 1 and first.encoding.shape[0] > 1):
        return read_whole(partial(_values, layers))
    threads = 1 if first.encoding.dtype else decoders_for(len(layers))
    return read_by_slice(stack.grid.shape, lambda index: _values([layers[index]])[0], threads)


def _values(layers: Sequence[Sequence[Slice]]) -> Values:
    frames: dict[tuple[Encoding, int], list[Slice]] = defaultdict(list)
    for layer in layers:
        for one in layer:
            frames[one.encoding, one.frame].append(one)
    images = {}
    for encoding, frame in sorted(frames, key=lambda pair: (pair[0].source.path, pair[1])):
        stored = encoding.stored(frame)
        for one in frames[encoding, frame]:
            (top, left), (rows, columns) = one.corner, one.size
            images[one] = one.mapping.apply(stored[top : top + rows, left : left + columns])
    return np.stack([geometric_mean([images[one] for one in layer]) for layer in layers])
