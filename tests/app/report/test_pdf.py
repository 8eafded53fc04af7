import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pytest
from PIL import Image
from pypdf import PdfReader

from app import VERSION
from app.report import pictures
from app.report.content import ReportOptions, Section, suggested_name
from app.report.letterhead import Letterhead, read_logo, store_letterhead, stored_letterhead
from app.report.pdf import page_images, pdf_bytes, write_report
from app.system import missing_fonts
from inference.wording import RESEARCH_USE
from study.errors import InputError
from study.findings import Findings, Lesion, Site
from study.progress import Cancelled
from study.series import Role
from study.virads import Categories
from tests.reports import RECORD, findings_of, page_texts, prediction_of, report_of


def test_page_one_serves_the_urologist_and_the_rest_shows_the_evidence(study):
    with ThreadPoolExecutor(1) as worker:
        pdf = worker.submit(pdf_bytes, report_of(study)).result()
    first, *later = pages = page_texts(pdf)
    for words in (
        "Test Person",
        "Largest tumour 3.2 cm",
        "1 left wall 24.0 × 18.0 mm 2900 3 4 – 4, likely",
        "Read without contrast",
        "Fine fibrils.",
        "Recurrence, 5 years 62% (95% CI 58–65)",
        "Risk group high",
        "Research score (0 to 1): 0.81",
        "cancer: 0.97",
    ):
        assert words in first
    traced = (VERSION, "ab" * 32, study.chosen[Role.T2].source, "Random numbers.")
    for words in ("Lesion 1, left wall", "T2 0.33 +0.30 0.61", "−0.07", *traced):
        assert words in " ".join(later)
    for number, page in enumerate(pages, 1):
        assert "004711" in page and RESEARCH_USE in page
        assert f"Page {number} of {len(pages)}" in page
    bitmaps = [len(page.images) for page in PdfReader(io.BytesIO(pdf)).pages]
    assert bitmaps[0] == 0 and sum(bitmaps) == 6 + 2


def test_long_reports_lose_nothing_and_markup_stays_text(study):
    lesions = tuple(
        Lesion(number=n, site=list(Site)[n % 10], categories=Categories(dwi=2), note=f"<b>n{n}</b>")
        for n in range(1, 21)
    )
    lesions = (*lesions[:-1], replace(lesions[-1], note=" ".join(f"x{n}" for n in range(900))))
    words = [f"w{n}&amp;" for n in range(1500)]
    findings = Findings(lesions=lesions, impression=" ".join(words))
    pdf = pdf_bytes(report_of(study, findings=findings))
    pages = page_texts(pdf)
    found = " ".join(pages).split()
    assert [word for word in found if word.endswith("&amp;")] == words
    assert {f"<b>n{n}</b>" for n in range(1, 20)} | {"x0", "x899"} <= set(found)
    assert pages[1].startswith("No. Site Size") and "2 proposed" in pages[0]

    heights = []
    for page in PdfReader(io.BytesIO(pdf)).pages:
        page.extract_text(
            visitor_text=lambda text, matrix, *_: "&amp;" in text and heights.append(matrix[5])
        )
    assert min(heights) > 50


@pytest.mark.skipif(bool(missing_fonts()), reason="fonts for Chinese and Arabic are absent")
def test_names_in_any_script_can_be_searched(study):
    patient = replace(study.patient, name="Tëst^Ñ=测试^甲=تجربة")
    first = page_texts(pdf_bytes(report_of(replace(study, patient=patient))))[0]
    assert first.count("Tëst Ñ") == first.count("测试 甲") == 2
    assert "تجربة" in first or "تجربة"[::-1] in first


def test_a_copy_without_identity_has_none_in_text_metadata_or_name(study):
    record = replace(RECORD, age=93, last_resection=date(2024, 3, 5))
    typed = "Mr PERSON (004711, acc-99), seen 5.3.2024 and 2 March 2024: 3.2 cm, personal history."
    report = report_of(
        study,
        record=record,
        prediction=prediction_of(study, record),
        findings=replace(findings_of(study), impression=typed),
        options=ReportOptions(anonymous=True),
    )
    pdf = pdf_bytes(report)
    reader = PdfReader(io.BytesIO(pdf))
    xmp = reader.xmp_metadata.stream.get_data().decode() if reader.xmp_metadata else ""
    everything = " ".join([*page_texts(pdf), str(reader.metadata), xmp, suggested_name(report)])
    uid = study.chosen[Role.T2].source
    for secret in (
        "Person",
        "PERSON",
        "004711",
        "acc-99",
        "ACC-99",
        "1950-",
        "2024-",
        ".2024",
        uid,
    ):
        assert secret not in everything
    assert "93 years" not in everything and str(study.examined) not in everything
    assert "and [removed]: 3.2 cm, personal history." in everything


@pytest.mark.parametrize("name", ["MUELLER^ZOE^WEISS", "MULLER^ZOE^WEISS", "Müller^Zoë^Weiß"])
def test_a_name_is_removed_however_its_accents_are_written(study, name):
    named = replace(study, patient=replace(study.patient, name=name))
    report = report_of(named, options=ReportOptions(anonymous=True))
    typed = "Zoë Weiß-Müller, Mu\u0308llers, Mueller, Weiss: Läsion, zone"
    assert report.free_text(typed).replace("[removed]", "#") == "# #-#, #, #, #: Läsion, zone"


def test_sections_images_and_letterhead_are_chosen(study, tmp_path):
    Image.new("RGB", (4000, 1000), "navy").save(tmp_path / "logo.jpg")
    store_letterhead(Letterhead("Test <i>Hospital", read_logo(tmp_path / "logo.jpg"), "Letter"))
    report = report_of(study)
    left_out = frozenset({Section.RISK, Section.NETWORKS, pictures.places(report)[0].key})
    report = replace(
        report, options=ReportOptions(letterhead=stored_letterhead(), left_out=left_out)
    )
    pdf = pdf_bytes(report)
    text, pages = " ".join(page_texts(pdf)), PdfReader(io.BytesIO(pdf)).pages
    assert "Test <i>Hospital" in text and "4, likely" in text
    for words in ("EORTC", "score", "Gate", "Grad-CAM", "Key images"):
        assert words not in text
    assert (round(pages[0].mediabox.width), round(pages[0].mediabox.height)) == (612, 792)
    assert pages[0].images[0].image.size == (900, 225)
    assert [image.width() for image in page_images(report, 300)] == [300] * len(pages)


def test_a_damaged_frame_costs_only_its_picture(study):
    def read(index):
        raise InputError("a.png", "is truncated")

    damaged = replace(study, clips=(replace(study.clips[0], read=read),))
    text = " ".join(page_texts(pdf_bytes(report_of(damaged, prediction=None))))
    assert "Left out: is truncated." in text and "Lesion 1, left wall" in text


def test_an_outdated_result_is_refused(study):
    swapped = {**study.chosen, Role.T2: study.chosen[Role.DWI]}
    for change, cause in (
        ({"record": replace(RECORD, age=68)}, "clinical data have changed"),
        ({"study": replace(study, key="other")}, "another study"),
        ({"study": replace(study, chosen=swapped)}, "chosen as T2"),
        ({"study": replace(study, chosen={})}, "chosen as ADC"),
        ({"study": replace(study, clips=())}, "frame has been removed"),
    ):
        with pytest.raises(InputError, match=cause):
            replace(report_of(study), **change)


def test_a_failed_or_cancelled_write_leaves_the_earlier_file(study, tmp_path, monkeypatch):
    def cancel(what, done, total):
        if what == "Writing the report" and done:
            raise Cancelled

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "report.pdf"
    path.write_bytes(b"earlier")
    with pytest.raises(Cancelled):
        write_report(report_of(study), path, cancel)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match=r"report\.pdf: cannot be written \(No space"):
        write_report(report_of(study), path)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"earlier")]
