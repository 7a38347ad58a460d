import pytest

from tests import generated


def test_what_was_promised_is_still_there_and_nothing_is_public_by_accident():
    promised, present = set(generated.SURFACE.read_text().splitlines()), generated.surface()
    assert sorted(promised - present) == [], "users' programs rely on these"
    assert sorted(present - promised) == [], "if these are meant to be public for good, run `make generated`"


@pytest.mark.parametrize("path", generated.PAGES, ids=lambda path: path.name)
def test_the_references_are_current(path):
    assert path.read_text() == generated.PAGES[path](), "run `make generated`"
