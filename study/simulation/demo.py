"""The study that `vesica demo` opens."""

from pathlib import Path

import numpy as np

from study.clinical import ClinicalRecord
from study.simulation import tissues
from study.simulation.bladder import Bladder
from study.simulation.body import Build
from study.simulation.dicom import write_study
from study.simulation.lesions import Lesion
from study.simulation.scanning import Examination, Protocol
from study.simulation.tissues import Label

DEMO_RECORD = ClinicalRecord(
    age=67,
    sex="male",
    hospitalizations=2,
    tumor_size_cm=3.2,
    tumor_count=1,
    t_stage="T1",
    grade_2004="high",
    grade_1973="G3",
    cis=False,
    prior_recurrences_per_year=0,
    very_high_risk_features=False,
)


def demo_examination() -> Examination:
    """A full bladder with a papillary tumour on its left back wall, in the middle slice."""
    rng = np.random.default_rng(3)
    build = Build(width=0.98, depth=1.0, bulk=1.05, fat_mm=17, female=False, slope=0)
    bladder = Bladder.random(build, 0.9, rng)
    sites, inward = bladder.sites(rng)
    chosen = np.linalg.norm(sites - (12, 6, 30), axis=1).argmin()
    tumour = Lesion(
        label=Label.TUMOUR,
        tissue=tissues.TUMOUR,
        site=sites[chosen],
        inward=inward[chosen],
        width_mm=29,
        height_mm=26,
        papillary=True,
        invasion=0.15,
    )
    protocol = Protocol(
        slices=22,
        thickness_mm=4.0,
        centre=np.array([sites[chosen, 0] + 2, 8, 0]),
        t2_field_mm=230,
        t2_matrix=320,
        t2_fat_suppressed=False,
        t2_noise=0.02,
        dwi_field_mm=(230, 230),
        dwi_pixel_mm=230 / 128,
        dwi_noise=0.007,
        b_values=(50, 400, 1000),
        adc_masked=True,
        shading=0.4,
    )
    return Examination(3, build, bladder, [tumour], protocol)


def write_demo(folder: Path) -> None:
    write_study(demo_examination(), DEMO_RECORD, folder)
