import struct

import numpy as np
import pytest
from pydicom.uid import ImplicitVRLittleEndian

from study.series import Role
from tests.study.reading import files as f
from tests.study.reading.files import EPI, OBLIQUE, assert_holds

TRUE_ADC = 600 + 2 * OBLIQUE.values()


def signal(b):
    return 60000 * np.exp(-b * TRUE_ADC * 1e-6)


def b_values(study):
    return [one.b_value for one in study.series if one.role is Role.DWI]


@pytest.mark.parametrize("multi_frame", [False, True])
def test_each_b_value_is_a_stack_and_the_highest_is_chosen(tmp_path, multi_frame):
    images = f.diffusion([(800.0, 20), (0.004, 90), (50.0, 70)])
    images = images[::2] + images[1::2]
    study = f.study_of(tmp_path, [f.enhanced(images)] if multi_frame else images)
    assert [(s.b_value, s.read().mean()) for s in study.series[:3]] == [
        (0, 90),
        (50, 70),
        (800, 20),
    ]
    assert study.chosen[Role.DWI] is study.series[2]


def test_b_0_in_a_series_of_its_own_is_no_t2(tmp_path):
    groups = [f.diffusion([(b, 50)], ScanningSequence="SE") for b in (800.0, 0.0)]
    study = f.study_of(tmp_path, f.slices(**f.T2, DiffusionBValue=0.0), *groups)
    assert b_values(study) == [800, 0]
    assert study.chosen[Role.T2] is study.series[2]


def test_directions_give_their_geometric_mean(tmp_path):
    values = OBLIQUE.values()
    images = f.diffusion([(1000.0, values), (995.0, values * 3), (1005.0, values * 9)])
    series = f.series_of(tmp_path, images)
    assert_holds(series, values * 3)
    assert series.b_value == 1000
    assert series.notes == ("Computed: geometric mean of 3 gradient directions or repeats",)


def test_low_b_values_stay_apart(tmp_path):
    study = f.study_of(tmp_path, f.diffusion((b, 100) for b in (0.0, 10.0, 20.0, 30.0, 50.0, 60.0)))
    assert b_values(study) == [0, 10, 20, 30, 50, 60]


def test_what_philips_derives_is_not_averaged_in(tmp_path):
    shared = {"SeriesInstanceUID": "2.25.7", "SeriesNumber": 7}
    directions = f.diffusion([(1000.0, 100), (1000.0, 400)], **shared)
    trace = f.diffusion([(1000.0, 777)], **shared)
    f.private(trace, 0x2001, "Philips Imaging DD 001", 0x04, "CS", "I")
    kind = ["ORIGINAL", "PRIMARY", "ADC_UNSPECIFIED", "ADC", "UNSPECIFIED"]
    adc = f.diffusion([(1000.0, 1500)], **shared, ImageType=kind)
    study = f.study_of(tmp_path, directions, trace, adc)
    assert sorted(round(s.read().mean()) for s in study.series) == [200, 777, 1500]
    assert {r: round(s.read().mean()) for r, s in study.chosen.items()} == {"ADC": 1500, "DWI": 200}


PRIVATE = [
    ("SIEMENS", 0x0019, "SIEMENS MR HEADER", 0x0C, "IS", "805", b"805 "),
    ("GE MEDICAL", 0x0043, "GEMS_PARM_01", 0x39, "IS", [1000000800, 8, 0], b"1000000800\\8\\0"),
    ("Philips", 0x2001, "Philips Imaging DD 001", 0x03, "FL", 800.0, struct.pack("<f", 800)),
    ("UIH", 0x0065, "Image Private Header", 0x09, "FD", 799.8, struct.pack("<d", 799.8)),
]


@pytest.mark.parametrize("form", ["typed", "UN", "OB", "implicit", "no creator", "second block"])
@pytest.mark.parametrize("where", PRIVATE, ids=lambda where: where[0])
def test_each_makers_b_value_is_found(tmp_path, where, form):
    maker, group, creator, offset, vr, value, raw = where
    images = f.slices(**EPI, Manufacturer=maker)
    if form == "second block":
        f.private(images, group, "ANOTHER", offset, vr, 5)
    f.private(images, group, creator, offset, vr, value)
    for one in images:
        if form in ("UN", "OB"):
            element = one[group, 0x1000 + offset]
            element.VR, element._value = form, raw
        elif form == "implicit":
            one.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
        elif form == "no creator":
            del one[group, 0x10]
    assert f.series_of(tmp_path, images).b_value == 800


def test_the_sequence_name_gives_a_b_value(tmp_path):
    assert f.series_of(tmp_path, f.slices(**EPI, SequenceName="*ep_b800t")).b_value == 800


@pytest.mark.parametrize(("maker", "expected"), [("CANON_MEC", 0), ("TOSHIBA", 0), ("GE", None)])
def test_only_canon_leaves_b_0_unmarked(tmp_path, maker, expected):
    study = f.study_of(tmp_path, f.diffusion([(None, 90), (800.0, 20)], Manufacturer=maker))
    assert b_values(study) == [expected, 800]


def test_unknown_b_values_are_neither_averaged_nor_guessed_between(tmp_path):
    study = f.study_of(tmp_path, f.diffusion([(None, 90), (None, 20)], Manufacturer="CANON"))
    assert [(s.b_value, s.read().mean()) for s in study.series] == [(None, 90), (None, 20)]
    assert not study.chosen


@pytest.mark.parametrize("series_each", [False, True])
def test_without_an_adc_series_one_is_fitted(tmp_path, series_each):
    pairs = [(b, signal(b)) for b in (50.0, 400.0, 800.0)]
    groups = [f.diffusion([pair]) for pair in pairs] if series_each else [f.diffusion(pairs)]
    study = f.study_of(tmp_path, *groups)
    adc, (high_b,) = study.chosen[Role.ADC], study.offered
    assert len({one.family for one in study.series[:3]}) == 1
    np.testing.assert_allclose(adc.read(), TRUE_ADC, rtol=1e-3)
    assert adc.computed and adc in study.series
    assert adc.notes == ("Computed: fitted to b = 50, 400, 800",)
    np.testing.assert_allclose(high_b.read(), signal(1400), rtol=1e-3)
    assert (high_b.b_value, high_b.computed, study.chosen[Role.DWI].b_value) == (1400, True, 800)


def test_a_fit_pairs_slices_by_position(tmp_path):
    images = f.diffusion([(0.0, signal(0)), (800.0, signal(800))])
    del images[8], images[1]
    adc = f.study_of(tmp_path, images).chosen[Role.ADC]
    np.testing.assert_allclose(adc.read(), TRUE_ADC[[0, 2, 4]], rtol=1e-3)
    np.testing.assert_allclose(adc.grid.to_patient((1, 0, 0)), OBLIQUE.points()[2, 0, 0], atol=1e-4)


def test_no_signal_fits_to_zero(tmp_path):
    study = f.study_of(tmp_path, f.diffusion([(0.0, 50), (800.0, 0)]))
    assert not study.chosen[Role.ADC].read().any()


def test_the_scanners_adc_comes_before_a_fitted_one(tmp_path):
    images = f.diffusion([(0.0, signal(0)), (800.0, signal(800))])
    study = f.study_of(tmp_path, images, f.slices(1234, **f.ADC))
    assert study.chosen[Role.ADC].read().mean() == 1234
    np.testing.assert_allclose(study.offered[0].read(), TRUE_ADC, rtol=1e-3)


@pytest.mark.parametrize(
    "sign",
    [
        {"SequenceName": "*ep_b50_800"},
        {"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "CALC_BVALUE"]},
        {"SeriesDescription": "cDWI b1400"},
    ],
)
def test_a_calculated_b_value_is_not_the_highest_acquired(tmp_path, sign):
    study = f.study_of(tmp_path, f.diffusion([(800.0, 20)]), f.diffusion([(1400.0, 9)], **sign))
    assert b_values(study) == [800, 1400]
    assert {role: one.b_value for role, one in study.chosen.items()} == {Role.DWI: 800}
