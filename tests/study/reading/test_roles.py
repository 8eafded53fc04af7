import pytest

from study.errors import InputError
from study.reading import assign
from study.reading.names import b_value_named
from study.reading.roles import verdict_by_name
from study.series import Role
from tests.study.reading import files as f
from tests.study.reading.files import ADC, CORONAL, EPI, OBLIQUE, SAGITTAL, T1, T2


def typed(*terms):
    return {"ImageType": ["DERIVED", "PRIMARY", *terms]}


def called(description):
    return {"SeriesDescription": description}


@pytest.mark.parametrize(
    ("elements", "role", "barred"),
    [
        (T2, "T2", False),
        (T2 | {"DiffusionBValue": 0.0, "Manufacturer": "Philips"}, "T2", False),
        (T2 | {"ScanningSequence": "RM"} | called("T1 mislabelled"), "T2", False),
        (T2 | {"RepetitionTime": 600, "EchoTime": 12} | called("t2_tra"), "other", True),
        (T2 | {"ScanningSequence": ["SE", "IR"], "InversionTime": 160}, "other", False),
        (T2 | {"EchoTime": 700}, "other", False),
        (T2 | {"Modality": "CT"} | called("T2"), "other", True),
        (T2 | typed("LOCALIZER"), "other", True),
        (T2 | typed("P"), "other", True),
        (T2 | called("Repérage 3 plans"), "other", True),
        (T2 | called("T2 SURVEY"), "other", True),
        (T1, "other", True),
        (T1 | called("Dinámico con contraste"), "DCE", True),
        (EPI, "DWI", False),
        (EPI | typed("DIFFUSION", "TRACEW") | called("dwi_with_adc"), "DWI", False),
        (ADC, "ADC", False),
        (ADC | called("eADC"), "other", True),
        (EPI | typed("DIFFUSION", "EXP"), "other", True),
        (EPI | typed("EADC_UNSPECIFIED", "EADC"), "other", True),
        (EPI | typed("DIFFUSION", "FA"), "other", True),
        (EPI | typed("PROCESSED") | called("Exponential Apparent Diffusion Coeff"), "other", True),
        (EPI | typed("PROCESSED") | called("Mapa CDA"), "ADC", False),
        (EPI | typed("PROCESSED") | {"DiffusionBValue": 1400.0}, "other", False),
        (EPI | {"RescaleType": "10^-6 mm2/s"}, "ADC", False),
        (called("表观扩散系数"), "ADC", False),
        (called("Т2 аксиальная"), "T2", False),  # noqa: RUF001
        (called("Diffusionswichtung"), "DWI", False),
        ({}, "other", False),
    ],
)
def test_tags_decide_before_descriptions(tmp_path, elements, role, barred):
    study = f.study_of(tmp_path, f.slices(**elements, SpecificCharacterSet="ISO_IR 192"))
    (series,) = study.series
    assert (series.role, bool(series.barred)) == (role, barred), series.role_reason
    assert list(study.chosen) == ([] if role in ("other", "DCE") else [role])


def test_a_localiser_is_known_by_its_shape(tmp_path):
    planes = [
        f.slices(block=b, **T2, SeriesInstanceUID="2.25.7") for b in (OBLIQUE, CORONAL, SAGITTAL)
    ]
    study = f.study_of(tmp_path, *planes, f.slices(**T2, SliceThickness=8)[:3])
    assert [one.barred for one in study.series] == ["a localiser"] * 4
    assert not study.chosen


@pytest.mark.parametrize(
    ("name", "role"),
    [
        *[(name, "T2") for name in ("T2", "10000_1000000_t2w", "pelvisT2", "AXT2", "tumour1_t2")],
        *[(name, "T2") for name in ("case_b123_t2", "Dina_t2", "Edwin_t2", "site_E_t2")],
        *[(name, "ADC") for name in ("ADC", "dwi_adc", "patient2_adc", "dADC", "case_E_adc")],
        *[(name, "DWI") for name in ("DWI_B800", "x_hbv", "b1000")],
        *[(name, "other") for name in ("c1_002_tumours", "t2_mask", "eADC", "patient2", "t1_t2")],
    ],
)
def test_file_names(name, role):
    assert verdict_by_name(name, "file name").role == role


@pytest.mark.parametrize(
    ("name", "b_value"),
    [
        ("dwi_b800", 800),
        ("DWIb50", 50),
        ("dwi_b800_20240101", 800),
        ("sub1_dwi", None),
        ("dwi_b50_800", None),
        ("hbv", None),
    ],
)
def test_b_values_in_file_names(name, b_value):
    assert b_value_named(name) == b_value


@pytest.mark.parametrize(
    ("later", "kept", "chosen"),
    [
        ({}, [0, 1, 2, 3, 4], 2),
        ({}, [0, 1, 2, 3], 1),
        ({}, [0, 1, 3, 4], 1),
        ({"block": SAGITTAL}, [0, 1, 2, 3, 4], 1),
        ({"ScanOptions": "FS"}, [0, 1, 2, 3, 4], 1),
    ],
)
def test_the_later_complete_axial_t2_is_chosen(tmp_path, later, kept, chosen):
    second = f.slices(2, **T2 | later, SeriesTime="1130")
    study = f.study_of(tmp_path, [second[i] for i in kept], f.slices(1, **T2, SeriesTime="1100"))
    assert study.chosen[Role.T2].read().mean() == chosen


def test_a_series_made_adc_gets_the_unit_and_loses_it_again(tmp_path):
    unnamed = f.slices(1500, RescaleSlope=0.001, RescaleIntercept=0)
    study = f.study_of(tmp_path, unnamed, f.slices(900, **ADC))
    corrected = assign(study, Role.ADC, study.series[0])
    adc = corrected.chosen[Role.ADC]
    assert adc is corrected.series[0] and adc.key == study.series[0].key
    assert (adc.read().mean(), adc.unit) == (pytest.approx(1500), "10⁻⁶ mm²/s")
    moved = assign(corrected, Role.T2, adc)
    assert list(moved.chosen) == [Role.T2]
    assert (moved.series[0].read().mean(), moved.series[0].unit) == (1.5, "")
    assert not assign(moved, Role.OTHER, moved.series[0]).chosen


def test_only_the_last_correction_of_a_role_stands(tmp_path):
    study = f.study_of(tmp_path, f.slices(1), f.slices(2))
    for series in study.series:
        study = assign(study, Role.T2, series)
    assert [(one.role, bool(one.unassigned)) for one in study.series] == [
        ("other", False),
        ("T2", True),
    ]


def test_a_ct_cannot_be_given_to_the_network(tmp_path):
    study = f.study_of(tmp_path, f.slices(Modality="CT", SeriesDescription="Pelvis"))
    with pytest.raises(InputError, match="Pelvis: is not MRI but CT"):
        assign(study, Role.T2, study.series[0])
