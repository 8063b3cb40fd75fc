"""Whatever the Hub does from week to week, a record leaves only if its repository did, and is never made worse."""

import shutil

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scripts.loopback_hub import refusal
from tests.samples import commit, llama, model

NAMES = [f"acme/m{number}" for number in range(4)]
EVENTS = st.sampled_from(["nothing", "grows", "spoils its config", "fails", "is deleted", "turns gated"])
WEEKS = st.lists(st.tuples(st.lists(EVENTS, min_size=4, max_size=4), st.booleans()), min_size=1, max_size=3)


@settings(derandomize=True, deadline=None, max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(WEEKS)
def test_a_record_is_the_last_one_that_could_be_read(project, hub, weeks):
    for folder in (project.output.parent, project.cache):
        shutil.rmtree(folder, ignore_errors=True)
    hub.models = {name: model(name) for name in [*NAMES, "beta/steady"]}
    hub.interfere = lambda request: None
    project.configure(publishers=["acme", "beta"])
    project.run()
    recorded, on_hub = dict.fromkeys(NAMES, 32), dict.fromkeys(NAMES, 32)
    for week, (events, listing_fails) in enumerate(weeks):
        failing = [name for name, event in zip(NAMES, events, strict=True) if event == "fails"]
        for name, event in zip(NAMES, events, strict=True):
            if name in on_hub:
                happen(hub, on_hub, name, event, layers=40 + week)
        hub.interfere = lambda request, failing=failing, listing_fails=listing_fails: (
            refusal(500)
            if (request.bucket != "api" and any(f"/{name}/" in request.path for name in failing))
            or (listing_fails and request.query.get("author") == ["acme"])
            else None
        )
        project.run()
        if on_hub and not listing_fails:
            readable = {name: layers for name, layers in on_hub.items() if layers and name not in failing}
            recorded = {name: readable.get(name, recorded[name]) for name in on_hub}
        assert {name: record["num_layers"] for name, record in project.records.items()} == recorded | {
            "beta/steady": 32
        }
        project.run("validate")


def happen(hub, on_hub, name, event, layers):
    """`on_hub` holds the layers that a reader of each repository would find, or None where it would find nothing."""
    if event == "is deleted":
        del hub.models[name], on_hub[name]
    elif event != "nothing":
        hub.models[name].fields["gated"] = event == "turns gated"
        commit(hub.models[name], [] if event == "spoils its config" else llama(num_hidden_layers=layers, name=name))
        on_hub[name] = layers if event in ("grows", "fails") else None
