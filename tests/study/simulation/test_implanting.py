import numpy as np
import pytest
from scipy import ndimage

from study.errors import InputError
from study.reading import open_paths
from study.series import Role
from study.simulation import Label, implant, simulate
from study.volume import Reorientation, Volume
from tests.real_data import DATA, needs_real_data


@pytest.fixture(scope="module")
def healthy():
    return simulate(3, tumours=0, mimics=0, t2=False)


def implanted(study, seed=0, **counts):
    return implant(study.volumes[Role.ADC], study.volumes[Role.DWI], study.b_value, seed, **counts)


def test_the_bladder_is_found_and_left_as_it_was(healthy):
    result = implanted(healthy, tumours=0, mimics=0)
    found, true = (study.labels[Role.ADC].values == Label.URINE for study in (result, healthy))
    assert (found & true).sum() / (found | true).sum() > 0.85
    for role, volume in healthy.volumes.items():
        assert np.array_equal(result.volumes[role].values, volume.values)


def test_the_tumour_touches_the_wall_in_a_volume_stored_any_way_round(healthy):
    change = Reorientation(swap=True, flips=(0, 2))
    adc, dwi = (
        Volume(change.apply(volume.values), volume.grid.reoriented(change))
        for volume in (healthy.volumes[Role.ADC], healthy.volumes[Role.DWI])
    )
    before = adc.values.copy()
    result = implant(adc, dwi, healthy.b_value, 1, tumours=1, mimics=0)
    tumour = change.undo(result.labels[Role.ADC].values) == Label.TUMOUR
    urine = healthy.labels[Role.ADC].values == Label.URINE
    assert (tumour & urine).any()
    assert (ndimage.binary_dilation(tumour) & ~urine).any()
    assert np.array_equal(adc.values, before)


def test_a_pelvis_without_urine_is_refused(healthy):
    adc = healthy.volumes[Role.ADC]
    dry = Volume(adc.values.clip(0, 1800), adc.grid)
    with pytest.raises(InputError, match="no bladder"):
        implant(dry, healthy.volumes[Role.DWI], 800, 0, tumours=1, mimics=0)


def test_volumes_on_different_grids_are_refused(healthy):
    other = simulate(4, tumours=0, mimics=0, t2=False).volumes[Role.DWI]
    with pytest.raises(InputError, match="grid"):
        implant(healthy.volumes[Role.ADC], other, 800, 0, tumours=1, mimics=0)


@needs_real_data
def test_tumours_in_real_bladders_restrict_diffusion_and_are_as_grainy_as_the_wall():
    studies = open_paths([DATA / "pelvis-nifti", DATA / "pelvis-dicom/ProstateX-0002.zip"]).studies
    assert len(studies) == 7
    grain = []
    for seed, study in enumerate(studies):
        adc, dwi = (study.chosen[role].volume() for role in (Role.ADC, Role.DWI))
        result = implant(adc, dwi, 800, seed, tumours=2, mimics=0)
        labels, new = result.labels[Role.ADC].values, result.volumes[Role.ADC].values
        tumour, bright = labels == Label.TUMOUR, result.volumes[Role.DWI].values
        assert np.percentile(new[tumour], 25) < 1400
        assert np.median(bright[tumour]) > 1.5 * np.median(bright[labels == Label.URINE])
        away = ndimage.distance_transform_edt(~tumour, adc.grid.spacing)
        assert away[new != adc.values].max() < 15

        detail = np.abs(new - ndimage.median_filter(new, (1, 3, 3)))
        urine = ndimage.binary_dilation(labels == Label.URINE, iterations=4)
        tissue = urine & (labels == 0) & (new > 700)
        core, real = (ndimage.binary_erosion(m, np.ones((1, 3, 3))) for m in (tumour, tissue))
        if core.sum() > 20:
            grain.append(detail[core].mean() / detail[real].mean())
    assert 0.5 < np.median(grain) < 1.5
