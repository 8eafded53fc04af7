import numpy as np
import pydicom
import pytest
from pydicom.uid import JPEG2000Lossless

from study.reading import open_paths
from study.series import Role
from tests.study.reading import files as f
from tests.study.reading.files import ADC, OBLIQUE, T2, assert_holds


def test_each_slice_has_its_own_slope_however_tiny(tmp_path):
    images, slopes = f.slices(**T2), np.array([1e-7, 2.5e-7, 0.5, 3, 1])
    for one, slope in zip(images, slopes, strict=True):
        one.RescaleSlope, one.RescaleIntercept = slope, f"{-50 * slope:.6g}"
    assert_holds(f.series_of(tmp_path, images), (OBLIQUE.values() - 50) * slopes[:, None, None])


def mapping(unit="1", **elements):
    return [f.item(MeasurementUnitsCodeSequence=[f.item(CodeValue=unit)], **elements)]


def test_a_value_mapping_stands_in_for_the_rescale(tmp_path):
    images = f.slices(
        **T2,
        RescaleSlope=10,
        RescaleIntercept=5,
        WindowCenter=2005,
        WindowWidth=2000,
        RealWorldValueMappingSequence=mapping(RealWorldValueSlope=0.5, RealWorldValueIntercept=3.0),
    )
    series = f.series_of(tmp_path, images)
    assert_holds(series, OBLIQUE.values() * 0.5 + 3)
    assert series.window == (53, 153)


def test_a_value_mapping_may_be_a_table(tmp_path):
    table = mapping(RealWorldValueLUTData=[float(i * i) for i in range(600)])
    table[0].add_new("RealWorldValueFirstValueMapped", "US", 100)
    series = f.series_of(tmp_path, f.slices(**T2, RealWorldValueMappingSequence=table))
    assert_holds(series, (OBLIQUE.values() - 100) ** 2)


def test_bits_beyond_those_stored_are_ignored(tmp_path):
    values = OBLIQUE.values() - 400
    images = f.slices(values & 0x0FFF | 0x5000, **T2, BitsStored=12, PixelRepresentation=1)
    assert_holds(f.series_of(tmp_path, images), values)


@pytest.mark.parametrize(
    ("centre", "width", "fits"),
    [(400, 700, True), (300, 400, True), (20, 40, False), (30000, 60000, False), (5000, 99, False)],
)
def test_a_window_that_does_not_fit_is_not_used(tmp_path, centre, width, fits):
    series = f.series_of(tmp_path, f.slices(**T2, WindowCenter=[centre, 1], WindowWidth=[width, 2]))
    expected = (centre - width / 2, centre + width / 2) if fits else None
    assert series.window_fitting(series.read()) == expected


def test_monochrome1_is_inverted_for_display_only(tmp_path):
    series = f.series_of(tmp_path, f.slices(**T2, PhotometricInterpretation="MONOCHROME1"))
    assert series.inverted
    assert_holds(series)


@pytest.mark.parametrize(
    "command",
    [
        "dcmconv +ti",
        "dcmconv +tb",
        "dcmconv +td",
        "dcmconv +ti -F",
        "dcmconv +te -F",
        "dcmconv -e",
        "dcmcrle",
        "dcmcjpeg +e1",
        "dcmcjpeg +el",
        "dcmcjpeg +e1 +fs 1 -ot",
        "dcmcjpls",
    ],
)
def test_every_encoding_gives_the_same_values(tmp_path, command):
    rescale = mapping(RealWorldValueSlope=2.0, RealWorldValueIntercept=0.0)
    images = f.slices(**f.EPI, DiffusionBValue=800.0, RealWorldValueMappingSequence=rescale)
    for path in f.write(tmp_path, images):
        f.tool(*command.split(), path, path.with_suffix(""))
        path.unlink()
    (series,) = open_paths([tmp_path]).studies[0].series
    assert_holds(series, OBLIQUE.values() * 2)
    assert series.b_value == 800


def test_jpeg_2000_gives_the_same_values(tmp_path):
    block = f.Block(shape=(3, 40, 36))
    images = f.slices(block.values() - 2000, block, **T2)
    for one in images:
        one.compress(JPEG2000Lossless)
    assert_holds(f.series_of(tmp_path, images), block.values() - 2000, block)


@pytest.mark.parametrize("process", ["+eb", "+ee"])
def test_lossy_jpeg_gives_the_values_that_dcmtk_decodes(tmp_path, process):
    (plain,) = f.write(tmp_path, f.slices(**T2, BitsStored=12, HighBit=11)[:1])
    f.tool("dcmcjpeg", process, plain, tmp_path / "lossy")
    f.tool("dcmdjpeg", tmp_path / "lossy", plain)
    expected = pydicom.dcmread(plain)
    slope, intercept = expected.get("RescaleSlope", 1), expected.get("RescaleIntercept", 0)
    (series,) = open_paths([tmp_path / "lossy"]).studies[0].series
    values = expected.pixel_array * float(slope) + float(intercept)
    np.testing.assert_allclose(series.read()[0], values, atol=float(slope) * 1.01)


MAP = 500 + OBLIQUE.values() * 3


@pytest.mark.parametrize(
    ("elements", "note"),
    [
        ({}, "10⁻⁶ mm²/s, as inferred"),
        ({"RescaleSlope": 1e-3, "RescaleIntercept": 0}, "10⁻³ mm²/s, as inferred"),
        ({"RescaleSlope": 1e-6, "RescaleIntercept": 0}, "in mm²/s, as inferred"),
        (
            {"RescaleSlope": 1e-3, "RescaleIntercept": 0, "RescaleType": "10^-3 mm^2/s"},
            "10⁻³ mm²/s, as declared in the Rescale Type",
        ),
        (
            {"RescaleSlope": 0.1, "RescaleIntercept": 0, "SeriesDescription": "ADC (10-5 mm2/s)"},
            "10⁻⁵ mm²/s, as declared in the description",
        ),
        (
            {
                "RescaleType": "10^-3 mm^2/s",
                "RealWorldValueMappingSequence": mapping("mm2/s", RealWorldValueSlope=1e-6),
            },
            "in mm²/s, as declared in the value mapping",
        ),
        (
            {"RealWorldValueMappingSequence": mapping("um2/ms", RealWorldValueSlope=1e-3)},
            "10⁻³ mm²/s, as declared in the value mapping",
        ),
        (
            {"SeriesDescription": "Apparent Diffusion Coefficient (mm2/s)"},
            "they do not fit the mm²/s of the description",
        ),
    ],
)
def test_adc_is_shown_in_one_unit(tmp_path, elements, note):
    series = f.series_of(tmp_path, f.slices(MAP, **ADC | elements, DiffusionBValue=800.0))
    assert_holds(series, MAP)
    assert (series.role, series.unit, series.b_value) == (Role.ADC, "10⁻⁶ mm²/s", None)
    assert note in series.notes[-1]


def test_philips_adc_is_what_the_console_shows(tmp_path):
    rescale = {"RescaleSlope": 0.002, "RescaleIntercept": 0, "WindowCenter": 1, "WindowWidth": 2}
    images = f.slices(**ADC | rescale, Manufacturer="Philips")
    f.private(images, 0x2005, "Philips MR Imaging DD 001", 0x0E, "FL", 7.0)
    series = f.series_of(tmp_path, images)
    assert_holds(series, OBLIQUE.values() * 2)
    assert series.window == (0, 2000)


def test_values_cannot_be_changed_by_those_who_share_them(tmp_path):
    series = f.series_of(tmp_path, f.slices(**T2))
    with pytest.raises(ValueError, match="read-only"):
        series.read()[0] = 0


def test_slices_decoded_side_by_side_keep_their_places_and_a_damaged_one_is_named(tmp_path):
    block = f.Block(shape=(17, 40, 36))
    images = f.slices(block=block, **T2)
    for one in images:
        one.compress(JPEG2000Lossless)
    images[5].PixelData = pydicom.encaps.encapsulate([bytes(64)])
    paths = f.write(tmp_path, images)
    opened = open_paths([tmp_path])
    assert list(f.reasons(opened)) == [paths[5].name]
    assert_holds(opened.studies[0].series[0], block=block, kept=np.arange(17) != 5)
