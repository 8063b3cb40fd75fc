"""Which changes in a listing make a record be derived again."""

import pytest

from scraper.lookup.fingerprint import listing_fingerprint
from scraper.schema.evidence import Repository


@pytest.mark.parametrize(
    ("tag", "matters"),
    [("region:eu", False), ("deploy:azure", False), ("endpoints_compatible", False), ("license:mit", True)],
)
def test_tags_of_the_hubs_own_services_change_nothing(tag, matters):
    before, after = (Repository("acme/model", revision="a" * 40, tags=tags) for tags in (("llama",), ("llama", tag)))
    assert (listing_fingerprint(before) != listing_fingerprint(after)) == matters
