from pydicom.datadict import dictionary_VR

from study.reading.dicom import tags


def test_each_tag_has_the_standards_representation():
    named = [tag for tag in vars(tags).values() if isinstance(tag, tags.Tag)]
    for tag in (*named, *tags.FUNCTIONAL_GROUPS):
        assert tag.vr.decode() in dictionary_VR(tag.number)
