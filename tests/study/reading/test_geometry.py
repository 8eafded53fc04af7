import shutil
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.uid import DeflatedExplicitVRLittleEndian, ImplicitVRLittleEndian, RLELossless

from models.h_cnn_vit import MriConfig
from models.mri_preparation import Preparation
from study.reading import open_paths
from study.series import Role
from study.volume import Grid, Plane
from tests.study.reading import files as f
from tests.study.reading.files import CORONAL, OBLIQUE, SAGITTAL, T2, Block, assert_holds


def test_order_and_spacing_come_from_positions(tmp_path):
    images = f.slices(**T2, SpacingBetweenSlices=-9)
    for one, number in zip(images, (3, 9, 1, 7, 2), strict=True):
        one.InstanceNumber = number
    series = f.series_of(tmp_path, [images[i] for i in (4, 0, 3, 1, 2)])
    assert_holds(series)
    assert series.grid.spacing == pytest.approx(OBLIQUE.spacing)
    assert series.notes == ()


def test_a_missing_slice_leaves_the_others_in_place(tmp_path):
    images = f.slices(**T2)
    del images[2]
    series = f.series_of(tmp_path, images)
    assert_holds(series, kept=[0, 1, 3, 4])
    assert series.grid.spacing[0] == pytest.approx(3.5)
    assert series.notes[0].startswith("Gap of 7.0 mm where 3.5 mm is usual, after slice 2")


def test_uneven_gaps_are_kept(tmp_path):
    fine = Block(shape=(16, 12, 10), spacing=(1, 1.25, 0.75))
    images, kept = f.slices(block=fine, **T2), [0, 3, 7, 10, 14]
    series = f.series_of(tmp_path, [images[i] for i in kept])
    assert_holds(series, block=fine, kept=kept)
    assert series.notes == ("Uneven gaps between slices, 3.0 to 4.0 mm",)


def test_a_sheared_stack_keeps_its_shear(tmp_path):
    sheared = Block(axes=OBLIQUE.axes + np.outer([0, 0, 0.3], OBLIQUE.axes[1]))
    assert_holds(f.series_of(tmp_path, f.slices(block=sheared, **T2)), block=sheared)


def test_slabs_side_by_side_are_not_forced_into_one_stack(tmp_path):
    aside = replace(OBLIQUE, origin=OBLIQUE.points()[4, 11, 9] + 3.5 * OBLIQUE.axes[2])
    both = [f.slices(block=b, **T2, SeriesInstanceUID="2.25.7") for b in (OBLIQUE, aside)]
    near, far = f.study_of(tmp_path, *both).series
    assert_holds(near)
    assert_holds(far, block=aside)


def test_the_same_file_twice_counts_once(tmp_path):
    paths = f.write(tmp_path, f.slices(**T2))
    shutil.copy(paths[1], tmp_path / "again")
    opened = open_paths([tmp_path, paths[0]])
    assert_holds(*opened.studies[0].series)
    assert f.reasons(opened) == {"again": f"is a copy of {paths[1]}"}


def test_different_slices_with_one_instance_uid_are_all_kept(tmp_path):
    assert_holds(f.series_of(tmp_path, f.slices(**T2, SOPInstanceUID="2.25.5", InstanceNumber=1)))


def test_each_orientation_of_a_series_is_a_stack(tmp_path):
    groups = [f.slices(block=b, **T2, SeriesInstanceUID="2.25.7") for b in (OBLIQUE, SAGITTAL)]
    planes = {one.grid.plane: one for one in f.study_of(tmp_path, *groups).series}
    assert_holds(planes[Plane.AXIAL])
    assert_holds(planes[Plane.SAGITTAL], block=SAGITTAL)


def test_each_echo_is_a_stack_with_its_own_window(tmp_path):
    echoes = [
        f.slices(mean, **T2 | {"EchoTime": te}, SeriesInstanceUID="2.25.7", SeriesNumber=1)
        for te, mean in ((20, 900), (110, 300))
    ]
    for one in echoes[0] + echoes[1]:
        one.WindowCenter, one.WindowWidth = int(one.pixel_array[0, 0]), 100
    stacks = f.study_of(tmp_path, *echoes).series
    assert [(s.part, s.role, s.read().mean(), s.window) for s in stacks] == [
        ("TE 20 ms", Role.OTHER, 900, (850, 950)),
        ("TE 110 ms", Role.T2, 300, (250, 350)),
    ]


def phases(mark, one_series=True):
    groups = []
    for phase in range(3):
        shared = {"SeriesInstanceUID": "2.25.7", "SeriesNumber": 7} if one_series else {}
        groups.append(f.slices(OBLIQUE.values() + 1000 * phase, **f.T1 | shared | mark(phase)))
        for index, one in enumerate(groups[-1]):
            one.InstanceNumber = 5 * phase + index + 1
    return groups


@pytest.mark.parametrize("missing", [None, 0, 3])
@pytest.mark.parametrize(
    ("mark", "seconds"),
    [
        (lambda i: {"TemporalPositionIdentifier": i + 1}, [None] * 3),
        (lambda i: {"AcquisitionTime": f"10{i:02}00"}, [0, 60, 120]),
        (lambda i: {"AcquisitionTime": "100000", "TriggerTime": 7500 * i}, [0, 7.5, 15]),
        (lambda i: {}, [None] * 3),
    ],
)
def test_each_phase_is_a_stack_even_with_a_slice_missing(tmp_path, mark, seconds, missing):
    groups = phases(mark)
    if missing is not None:
        del groups[1][missing]
    stacks = f.study_of(tmp_path, *reversed(groups)).series
    assert [(s.role, s.part, s.seconds) for s in stacks] == [
        (Role.DCE, f"phase {i + 1}", seconds[i]) for i in range(3)
    ]
    assert len({s.family for s in stacks}) == 1
    for phase, stack in enumerate(stacks):
        kept = [i for i in range(5) if (phase, i) != (1, missing)]
        assert_holds(stack, OBLIQUE.values() + 1000 * phase, kept=kept)


def test_one_series_for_each_phase_is_one_dynamic_scan(tmp_path):
    groups = phases(lambda i: {"AcquisitionTime": f"1000{i}0"}, one_series=False)
    stacks = f.study_of(tmp_path, *groups).series
    assert [(s.role, s.seconds, s.family) for s in stacks] == [
        (Role.DCE, seconds, stacks[0].key) for seconds in (0, 10, 20)
    ]


def test_a_frames_own_groups_come_before_the_shared_ones(tmp_path):
    joined = f.enhanced(f.slices(**T2)[::-1])
    shared = joined.SharedFunctionalGroupsSequence[0]
    shared.PixelValueTransformationSequence = [f.item(RescaleSlope=2, RescaleIntercept=0)]
    own = joined.PerFrameFunctionalGroupsSequence[0]
    own.PixelValueTransformationSequence = [f.item(RescaleSlope=5, RescaleIntercept=0)]
    series = f.series_of(tmp_path, [joined])
    assert_holds(series, OBLIQUE.values() * np.reshape([2, 2, 2, 2, 5], (5, 1, 1)))
    assert series.role is Role.T2
    assert [source.frame for source in series.source_images] == [5, 4, 3, 2, 1]
    assert series.source_images[0].header().SOPInstanceUID == joined.SOPInstanceUID


def tiled(block, across, down):
    _, rows, columns = block.shape
    tiles = np.zeros((across * down, rows, columns))
    tiles[: block.shape[0]] = block.values()
    return np.block([list(row) for row in tiles.reshape(down, across, rows, columns)])


def csa(**fields):
    data = b"SV10\4\3\2\1" + struct.pack("<2i", len(fields), 77)
    for name, values in fields.items():
        data += struct.pack("<64si4s3i", name.encode(), len(values), b"FD", 4, len(values), 77)
        for text in (f"{value}\0".encode() for value in values):
            data += struct.pack("<4i", len(text), len(text), 77, len(text))
            data += text + bytes(-len(text) % 4)
    return data


@pytest.mark.parametrize("direction", [1, -1])
def test_a_mosaic_is_cut_into_slices(tmp_path, direction):
    block = Block(axes=OBLIQUE.axes * [[1], [1], [direction]])
    corner = block.origin - 12 * 1.25 * block.axes[1] - 10 * 0.75 * block.axes[0]
    mosaic = f.image(
        tiled(block, 3, 3),
        ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"],
        ImagePositionPatient=f.decimals(corner),
        ImageOrientationPatient=f.decimals(block.axes[:2]),
        PixelSpacing=[1.25, 0.75],
        SpacingBetweenSlices=3.5,
    )
    header = csa(B_value=[800], NumberOfImagesInMosaic=[5], SliceNormalVector=block.axes[2])
    series = f.series_of(
        tmp_path, f.private([mosaic], 0x29, "SIEMENS CSA HEADER", 0x10, "OB", header)
    )
    assert_holds(series, block=block)
    assert series.b_value == 800


def test_a_uih_grid_is_cut_into_slices(tmp_path):
    grid = f.image(
        tiled(OBLIQUE, 3, 2),
        ImageType=["ORIGINAL", "PRIMARY", "M", "VFRAME"],
        ImageOrientationPatient=f.decimals(OBLIQUE.axes[:2]),
        PixelSpacing=[1.25, 0.75],
    )
    tiles = [f.item(ImagePositionPatient=f.decimals(p)) for p in OBLIQUE.points()[:, 0, 0]]
    f.private([grid], 0x65, "Image Private Header", 0x51, "SQ", tiles)
    assert_holds(f.series_of(tmp_path, [grid]))


@pytest.mark.parametrize(
    "lacking",
    [{"ImagePositionPatient": None}, {"PixelSpacing": None}, {"ImageOrientationPatient": [0] * 6}],
)
def test_without_position_or_spacing_there_are_no_millimetres(tmp_path, lacking):
    study = f.study_of(tmp_path, f.slices(**T2 | lacking)[::-1])
    (series,) = study.series
    assert not series.calibrated
    assert not study.chosen
    np.testing.assert_array_equal(series.volume().radiological().values, OBLIQUE.values())


def test_frames_of_reference_stay_apart(tmp_path):
    groups = f.slices(**T2), f.slices(block=CORONAL, **T2, FrameOfReferenceUID="2.25.9")
    stacks = f.study_of(tmp_path, *groups).series
    assert [one.frame_of_reference for one in stacks] == ["2.25.2000000", "2.25.9"]


def restored(block, values, flips, swap):
    """The same voxels as a scanner might have stored them instead."""
    points = np.flip(block.points(), flips)
    values = np.flip(values, flips)
    if swap:
        points, values = points.swapaxes(1, 2), values.swapaxes(1, 2)
    origin = points[0, 0, 0]
    steps = np.array([points[0, 0, 1], points[0, 1, 0], points[1, 0, 0]]) - origin
    lengths = np.linalg.norm(steps, axis=1)
    return Block(values.shape, tuple(lengths[::-1]), steps / lengths[:, None], origin), values


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    plane=st.sampled_from([(0, 0, 0), (-90, 0, 0), (-90, 0, 90)]),
    tilt=st.tuples(*[st.floats(-20, 20)] * 3),
    spacing=st.tuples(st.floats(2.5, 6), st.floats(0.3, 2), st.floats(0.3, 2)),
    flips=st.sets(st.integers(0, 2)),
    swap=st.booleans(),
    order=st.permutations(range(5)),
    encoding=st.sampled_from(
        ["explicit", "implicit", "deflated", "rle", "enhanced", "zip", ".nii.gz", ".nrrd", ".mha"]
    ),
)
def test_however_a_volume_is_stored_it_reads_and_hangs_alike(
    tmp_path_factory, plane, tilt, spacing, flips, swap, order, encoding
):
    path = tmp_path_factory.mktemp("stored")
    block = Block(spacing=spacing, axes=f.turned(*plane) @ f.turned(*tilt))
    stored, values = restored(block, block.values(), tuple(flips), swap)
    images = [f.slices(values, stored, **T2, SeriesInstanceUID="2.25.7")[i] for i in order]
    syntaxes = {"implicit": ImplicitVRLittleEndian, "deflated": DeflatedExplicitVRLittleEndian}
    for one in images:
        if encoding in syntaxes:
            one.file_meta.TransferSyntaxUID = syntaxes[encoding]
        elif encoding == "rle":
            one.compress(RLELossless)
    if encoding.startswith("."):
        f.write_volume(path / f"t2{encoding}", values, stored)
    else:
        f.write(path, [f.enhanced(images)] if encoding == "enhanced" else images)
    if encoding == "zip":
        path = f.zipped(path.with_suffix(".zip"), path)
    (series,) = open_paths([path]).studies[0].series
    assert_holds(series, block=block)
    # A sagittal block's slices run to the right.
    hung = series.volume().radiological()
    expected = block.values()[::-1] if plane[2] else block.values()
    np.testing.assert_array_equal(hung.values, expected)
    assert hung.grid.spacing == pytest.approx(spacing, rel=1e-4)
    config = MriConfig(size=16, field_of_view_mm=12)
    upright = Grid(block.shape, np.diag([*spacing, 1])[[2, 1, 0, 3]])
    np.testing.assert_allclose(
        Preparation(series.grid, config).prepare(series.read(), Role.T2),
        Preparation(upright, config).prepare(expected, Role.T2),
        atol=1e-3,
    )
    if not plane[2]:
        assert hung.grid.to_patient((0, 0, 9))[0] > hung.grid.to_patient((0, 0, 0))[0]
