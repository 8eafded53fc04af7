import numpy as np
import pytest

from study.reading import open_paths
from study.series import Role
from study.simulation import Label
from study.simulation.demo import DEMO_RECORD, demo_examination, write_demo


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    return folder


def test_the_reader_opens_the_demo_as_it_was_simulated(folder):
    opened = open_paths([folder])
    (study,) = opened.studies
    assert not opened.skipped
    assert "Simulated" in study.patient.name
    assert all("simulated" in series.description for series in study.series)
    assert (study.patient.age, study.patient.sex) == (DEMO_RECORD.age, DEMO_RECORD.sex)
    assert sorted(s.b_value for s in study.series if s.role is Role.DWI) == [50, 400, 1000]
    assert study.chosen[Role.T2].grid.shape == (22, 320, 320)

    images, adc, labels = demo_examination().diffusion()
    for role, volume in ((Role.ADC, adc), (Role.DWI, images[1000])):
        assert np.array_equal(study.chosen[role].read(), volume.values)
        assert np.allclose(study.chosen[role].grid.affine, volume.grid.affine, atol=1e-3)
    tumour = labels.values == Label.TUMOUR
    assert tumour[len(tumour) // 2].sum() > 100
    assert adc.grid.to_patient(np.argwhere(tumour))[:, 0].min() > 0, "on the patient's left"


def test_the_demo_is_the_same_each_time(folder, tmp_path):
    write_demo(tmp_path)
    files = sorted(folder.rglob("*.dcm"))
    assert len(files) == 22 * 5
    assert all(f.read_bytes() == (tmp_path / f.relative_to(folder)).read_bytes() for f in files)
