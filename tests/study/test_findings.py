import json
from datetime import date

import pytest

from study.clinical import ClinicalRecord
from study.errors import InputError
from study.findings import (
    Findings,
    FrameNote,
    KeyImage,
    Lesion,
    Measurement,
    Shape,
    Site,
    Statistics,
)
from study.virads import Categories, propose, timing_cautions

LESION = Lesion(id="l", number=1, point=(1, 2, 3), site=Site.DOME, categories=Categories(dwi=4))
REGION = Measurement(
    id="m",
    shape=Shape.ELLIPSE,
    series_key="adc",
    points=((0, 0, 0), (4, 5, 0)),
    area=15.7,
    statistics=Statistics(900, 50, 800, 1000, 12, "u"),
    on_adc=True,
    lesion="l",
)
FINDINGS = Findings(
    lesions=(LESION,),
    measurements=(REGION,),
    key_images=(
        KeyImage(id="k", series_key="t2", point=(1, 2, 3), span=90, window=(0, 9), lesion="l"),
    ),
    frames=(FrameNote(frame_key="v#3", site=Site.NECK, kept=True),),
    dismissed=((7, 8, 9),),
    impression="膀胱\n<b>",
)
VERSION_1 = """{"version": 1,
"lesions": [{"id": "l", "number": 1, "series_key": "", "point": [1, 2, 3], "site": "dome",
  "categories": {"t2": null, "dwi": 4, "dce": null}, "final": null, "note": "",
  "from_heatmap": false}],
"measurements": [{"id": "m", "shape": "ellipse", "series_key": "adc",
  "points": [[0, 0, 0], [4, 5, 0]], "calibrated": true, "lengths": [], "area": 15.7,
  "statistics": {"mean": 900, "deviation": 50, "minimum": 800, "maximum": 1000, "pixels": 12,
  "unit": "u"}, "on_adc": true, "lesion": "l", "earlier_study": ""}],
"comparisons": [],
"key_images": [{"id": "k", "series_key": "t2", "point": [1, 2, 3], "span": 90, "window": [0, 9],
  "lesion": "l"}],
"frames": [{"frame_key": "v#3", "site": "bladder neck", "kept": true}],
"dismissed": [[7, 8, 9]], "impression": "膀胱\\n<b>"}"""


def test_findings_survive_json_and_version_1_still_opens():
    assert Findings.from_data(json.loads(json.dumps(FINDINGS.to_data()))) == FINDINGS
    opened = Findings.from_data(json.loads(VERSION_1))
    assert opened == FINDINGS
    assert opened.lesions[0].site is Site.DOME


@pytest.mark.parametrize(
    ("change", "cause"), [({"version": 2}, "later version"), ({"lesions": [{}]}, "damaged")]
)
def test_unreadable_findings_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        Findings.from_data(FINDINGS.to_data() | change)


def test_deleting_a_lesion_keeps_what_was_measured():
    left = FINDINGS.without_lesion("l")
    assert [item.lesion for item in (*left.measurements, *left.key_images)] == [None, None]


def test_pixels_never_become_a_lesions_size():
    findings = FINDINGS
    for length, calibrated in ((12, True), (90, False), (8, True)):
        fields = {"lengths": (length,), "calibrated": calibrated, "lesion": "l"}
        ruler = Measurement(shape=Shape.RULER, series_key="t2", points=REGION.points, **fields)
        findings = findings.with_measurement(ruler)
    assert findings.size_of(LESION) == (12,)
    assert findings.adc_of(LESION).mean == 900


@pytest.mark.parametrize(
    ("given", "score", "decider", "notes"),
    [
        ({"t2": 2, "dwi": 2, "dce": 2}, 2, "DWI", []),
        ({"t2": 3, "dwi": 4, "dce": 5}, 4, "DWI", ["T2 3, DWI 4, DCE 5"]),
        ({"t2": 3, "dce": 2}, 2, "DCE", ["T2 3, DCE 2"]),
        ({"t2": 5, "dwi": 5}, 5, "DWI", ["without contrast"]),
    ],
)
def test_dwi_decides_the_vi_rads_score_and_then_dce(given, score, decider, notes):
    proposal = propose(Categories(**given))
    assert (proposal.score, proposal.decided_by) == (score, decider)
    assert all(part in note for part, note in zip(notes, proposal.notes, strict=True))


def test_t2_alone_proposes_no_score():
    assert propose(Categories(t2=4)) is None


@pytest.mark.parametrize(("day", "count"), [(9, 0), (13, 2), (14, 1), (24, 1), (25, 0)])
def test_a_recent_procedure_brings_a_caution(day, count):
    record = ClinicalRecord(last_resection=date(2024, 5, 10), last_cystoscopy=date(2024, 5, 10))
    assert len(timing_cautions(record, date(2024, 5, day))) == count
