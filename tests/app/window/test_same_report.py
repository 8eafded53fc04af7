import re

from pypdf import PdfReader

from app.cli.main import main
from tests.reports import page_texts


def test_the_command_line_writes_the_windows_report(reading, ward, frames, weights, tmp_path):
    reading.enter(t_stage="T1")
    reading.command("Add a lesion")
    reading.state.add_key_image()
    reading.write_impression("One papillary tumour.")
    reading.drop(frames[0])
    reading.answer("Add to this study")
    reading.save_report(reading.preview(), tmp_path / "window.pdf")
    reading.close()
    options = [f"--weights={folder}" for folder in weights]
    assert main(["report", str(ward / "p1"), "-o", str(tmp_path / "command.pdf"), *options]) == 0

    def content(name):
        text = re.sub(r"written [\d-]+ [\d:]+", "", "\n".join(page_texts(tmp_path / name)))
        pages = PdfReader(tmp_path / name).pages
        return text, [image.data for page in pages for image in page.images]

    text, images = content("window.pdf")
    assert "One papillary tumour." in text and "Key image 1" in text and "frame 1.png" in text
    assert content("command.pdf") == (text, images)
