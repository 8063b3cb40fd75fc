"""A record that is made from its base model costs no more to keep than any other."""

import shutil

from tests.gguf_samples import gguf_repository, seven_b
from tests.samples import SEVEN_B, commit, llama, model


def add_copy(hub, base_id):
    fields = {"gguf": {"total": SEVEN_B}, "cardData": {"base_model": base_id}}
    return hub.add(gguf_repository("acme/copy-GGUF", {"copy-Q8_0.gguf": seven_b()[0]}, **fields))


def test_a_copy_is_derived_again_only_when_it_or_its_listed_base_changes(project, hub):
    base, copy = hub.add(model("acme/seven")), add_copy(hub, "acme/seven")
    project.run()
    shutil.rmtree(project.cache)
    hub.requests.clear()
    project.run()
    assert (len(hub.requests), project.records[copy.id]["counts"]["base_model"]["id"]) == (1, base.id)
    commit(base, llama(num_hidden_layers=64))
    project.run()
    assert project.records[copy.id]["counts"]["base_model"] is None
