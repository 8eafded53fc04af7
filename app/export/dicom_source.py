"""What ties a new DICOM object to the study that it came from."""

import warnings
from typing import Any

from highdicom import UID
from pydicom import Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import validate_value

from app import VERSION
from study.series import SourceImage

EQUIPMENT: dict[str, Any] = {
    "manufacturer": "Vesica",
    "manufacturer_model_name": "Vesica",
    "software_versions": VERSION,
    "specific_character_set": "ISO_IR 192",
}

# An archive files by these, so they are copied as they are, valid or not.
_IDENTITY = ("PatientID", "PatientName", "AccessionNumber", "StudyID")
_REQUIRED = ("PatientBirthDate", "PatientSex", "StudyDate", "StudyTime", "ReferringPhysicianName")
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription", "FrameOfReferenceUID", "Modality")
_SIZE = ("Rows", "Columns", "NumberOfFrames", "PerFrameFunctionalGroupsSequence")
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")


def reference(image: SourceImage) -> Dataset:
    """The image's identity and size alone, so that a scanner's faults are not passed on."""
    header, clean = image.header(), Dataset()
    clean.SpecificCharacterSet = EQUIPMENT["specific_character_set"]
    with warnings.catch_warnings(action="ignore"):
        for keyword in (*_IDENTITY, *_UIDS):
            setattr(clean, keyword, _text(header, keyword))
        for keyword in (*_REQUIRED, *_OPTIONAL):
            value = _text(header, keyword)
            if not _is_valid(keyword, value):
                value = ""
            if value or keyword in _REQUIRED:
                setattr(clean, keyword, value or None)
        clean.update({header[name].tag: header[name] for name in _SIZE if name in header})
    return clean


def new_instance(series_uid: str, series_number: int, instance_number: int = 1) -> dict[str, Any]:
    """What every highdicom object asks for."""
    return EQUIPMENT | {
        "series_instance_uid": series_uid,
        "series_number": series_number,
        "sop_instance_uid": UID(),
        "instance_number": instance_number,
    }


def _text(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "")


def _is_valid(keyword: str, value: str) -> bool:
    try:
        validate_value(dictionary_VR(keyword), value, config.RAISE)
    except ValueError:
        return False
    return keyword != "PatientSex" or value in ("M", "F", "O")
