import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

from study.series import SEQUENCES, Role
from study.simulation import Label, simulate
from study.simulation.cystoscopy import simulate_frame
from study.volume import Plane


def values_of(study, role, label):
    return study.volumes[role].values[study.labels[role].values == label]


@pytest.fixture(scope="module")
def many():
    return [simulate(seed, tumours=1, mimics=3, t2=False) for seed in range(12)]


def test_a_seed_gives_the_same_diffusion_pair_with_or_without_t2():
    whole, pair = (simulate(4, tumours=1, mimics=1, t2=t2) for t2 in (True, False))
    assert set(whole.volumes) == set(SEQUENCES)
    assert set(pair.volumes) == {Role.ADC, Role.DWI}
    for role, volume in pair.volumes.items():
        assert np.array_equal(volume.values, whole.volumes[role].values)


def test_a_tumour_changes_nothing_far_from_it():
    healthy, ill = (simulate(1, tumours=count, mimics=0, t2=False) for count in (0, 1))
    assert healthy.labels[Role.DWI].values.max() == Label.URINE
    away = ndimage.distance_transform_edt(
        ill.labels[Role.DWI].values != Label.TUMOUR, ill.labels[Role.DWI].grid.spacing
    )
    changed = healthy.volumes[Role.DWI].values != ill.volumes[Role.DWI].values
    assert changed.any()
    assert away[changed].max() < 20


def test_the_tumour_lies_at_one_place_in_the_patient_on_both_grids():
    study = simulate(8, tumours=1, mimics=0)
    t2, adc = study.labels[Role.T2], study.labels[Role.ADC]
    assert t2.grid.plane is Plane.AXIAL
    assert t2.grid.spacing[1] < adc.grid.spacing[1]
    centres = [v.grid.to_patient(np.argwhere(v.values == Label.TUMOUR)).mean(0) for v in (t2, adc)]
    assert np.linalg.norm(centres[0] - centres[1]) < 1.5
    tumour, urine = (np.median(values_of(study, Role.T2, x)) for x in (Label.TUMOUR, Label.URINE))
    assert 0.25 * urine < tumour < 0.75 * urine


def test_tumour_is_bright_at_high_b_and_dark_on_adc(many):
    for study in many:
        urine = np.median(values_of(study, Role.DWI, Label.URINE))
        contrast = np.median(values_of(study, Role.DWI, Label.TUMOUR)) / urine
        assert contrast > (1.5 if study.b_value >= 800 else 1), "urine still shines at b = 600"
        assert 650 < np.percentile(values_of(study, Role.ADC, Label.TUMOUR), 25) < 1500
        assert 2000 < np.median(values_of(study, Role.ADC, Label.URINE)) < 3300


def test_oedema_shines_through_and_scar_is_dark(many):
    def typical(role, label):
        ratios = [
            np.median(values) / np.median(values_of(study, role, Label.TUMOUR))
            for study in many
            if (values := values_of(study, role, label)).size
        ]
        return np.median(ratios)

    assert typical(Role.DWI, Label.OEDEMA) > 1.4 * typical(Role.DWI, Label.URINE)
    assert typical(Role.ADC, Label.OEDEMA) > 1.5
    assert typical(Role.DWI, Label.SCAR) < 0.5
    assert typical(Role.ADC, Label.THICKENING) > 1.15


def test_protocols_differ(many):
    grids = [study.volumes[Role.ADC].grid for study in many]
    assert len({grid.shape for grid in grids}) == len(many)
    assert all(12 <= grid.shape[0] <= 32 for grid in grids)
    assert len({study.b_value for study in many}) > 3
    assert 0 < sum(grid.normal[2] < 0.999 for grid in grids) < len(many)


def test_the_core_loads_no_file_readers():
    code = "import sys, study.simulation; sys.exit(bool({'pydicom', 'SimpleITK'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_cystoscopy_frame_is_red_inside_a_black_surround():
    frame = simulate_frame(0, size=120)
    red, green, blue = frame[40:80, 40:80].mean((0, 1))
    assert red > green > blue > 40
    assert not frame[:10, :10].any()
    assert not np.array_equal(frame, simulate_frame(0, tumour=True, size=120))
