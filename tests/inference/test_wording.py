import pytest

from inference.wording import leading_class
from models.bchtnet import CLASSES


@pytest.mark.parametrize(
    ("probabilities", "code", "name"),
    [
        ((0.48, 0.46, 0.02, 0.04), None, "Cancer, grade unclear"),
        ((0.30, 0.30, 0.35, 0.05), None, "Cancer, grade unclear"),
        ((0.20, 0.70, 0.05, 0.05), "LGC", "Low-grade cancer"),
        ((0.70, 0.20, 0.05, 0.05), "HGC", "High-grade cancer"),
        ((0.15, 0.15, 0.30, 0.40), "NTL", "Lesion, not tumour"),
    ],
)
def test_an_even_grade_is_not_named_and_does_not_split_cancers_share(probabilities, code, name):
    assert leading_class(dict(zip(CLASSES, probabilities, strict=True))) == (code, name)
