"""A wrong value in a person's file is described in our words, with the value."""

import pytest
from pydantic import ValidationError

from scraper.dataset.overrides import Override
from scraper.dataset.userfiles import describe_faults
from scraper.settings.load import Settings


@pytest.mark.parametrize(
    ("form", "keys", "message"),
    [
        (Override, {"id": "a/b", "num_layers": "x"}, 'num_layers: it must be a whole number, not "x"'),
        (Override, {"id": "a/b", "num_layers": 1.5}, "num_layers: it must be a whole number, not 1.5"),
        (Override, {"id": "a/b", "num_layers": -1}, "num_layers: it must be greater than or equal to 0, not -1"),
        (Override, {"id": "a/b", "architecture": "big"}, "architecture: it must be 'dense' or 'moe', not \"big\""),
        (Override, {"id": "a/b", "license": ["mit"]}, "license: it must be text in quotes"),
        (Override, {"license": "mit"}, "id: it is missing"),
        (Settings, {"concurrency": "many"}, 'concurrency: it must be a whole number, not "many"'),
    ],
)
def test_a_fault_says_what_is_expected_and_what_was_given(form, keys, message):
    with pytest.raises(ValidationError) as raised:
        form.model_validate(keys)
    assert message in describe_faults(raised.value)
