"""Whatever has happened before, one healthy run gives the dataset that a first run would."""

import json
import os
import re
import shutil
from itertools import count

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from scripts.loopback_hub import Response, refusal
from tests.gguf_samples import gguf_repository, seven_b
from tests.samples import SEVEN_B, commit, llama, model, safetensors, summary

EXAMPLES = int(os.getenv("HISTORIES", "30"))
PICK = st.integers(0, 5)
CONFIGS = st.sampled_from(
    [llama(), llama(num_hidden_layers=16), llama(torch_dtype="float32"), llama(model_type="novel", architectures=[])]
)
CARDS = st.sampled_from([b"# Plain", b"Total parameters: 7B", b"---\nlicense: mit\n---\n"])
ENTRIES = st.sampled_from([{"parameters_billion": 30}, {"active_parameters_billion": 6}, {"exclude": True}, None])
PLACES = st.sampled_from(
    [
        "author=acme",
        "/tree/",
        "config.json",
        "README.md",
        ".safetensors",
        "/acme/m",
        "author=press",
        "/press/",
        "author=star",
        "pipeline_tag=",
        "/lab/",
    ]
)
TEMPLATES = st.sampled_from([None, "{{ messages }}", "{{ messages }}{% if tools %}<tool_call>{% endif %}"])
SUMMARIES = st.sampled_from(
    [summary(SEVEN_B), summary(SEVEN_B) | {"totalFileSize": 2 * SEVEN_B + 9}, summary(2 * SEVEN_B)]
)
WIDELY_USED = {"downloads": 2_000_000, "likes": 500, "createdAt": None}
ANSWERS = st.sampled_from([refusal(500), refusal(403), Response(200), Response(200, b'{"error": "busy"}')])


def lasting(folder):
    """All but what the history is meant to leave behind."""
    dataset, skips = (json.loads((folder / name).read_bytes()) for name in ("models.json", "skipped.json"))
    dataset["metadata"]["updated_at"] = None
    for entry in dataset["models"] + skips["models"]:
        entry.pop("aliases", None)
    return {
        name: {each["id"]: each for each in listed["models"]}
        for name, listed in (("records", dataset), ("skips", skips))
    } | {"metadata": dataset["metadata"]}


def differences(one, other, path=""):
    if isinstance(one, dict) and isinstance(other, dict):
        for key in one | other:
            yield from differences(one.get(key), other.get(key), f"{path} {key}")
    elif one != other:
        yield f"{path}: {one!s:.100} and {other!s:.100}"


class Weeks(RuleBasedStateMachine):
    def __init__(self, project, hub):
        super().__init__()
        self.project, self.hub, self.numbers = project, hub, count()
        self.publishers, self.entries = ["acme", "beta"], {}
        self.has_deleted = False
        for folder in (project.output.parent, project.cache, project.folder / "first"):
            shutil.rmtree(folder, ignore_errors=True)
        # An empty listing is never believed, so each publisher has a model that stays.
        hub.models, hub.renamed = {f"{name}/steady": model(f"{name}/steady") for name in self.publishers}, {}
        for name in ("pinned", "press", "lab", "star"):
            hub.add(model(f"{name}/steady"))
        for gated in (False, True, False):
            self.a_model_is_published(llama(), gated)
        self.a_copy_appears_or_changes(1, "", None)
        self.refresh("--strict")

    def pick(self, number):
        models = [each for each in self.hub.models.values() if re.fullmatch(r"(acme|beta\d*)/m\d+", each.id)]
        return models[number % len(models)] if models else self.a_model_is_published(llama(), False)

    def refresh(self, *flags):
        self.project.configure(
            publishers=self.publishers, pinned=["pinned/steady"], min_params=0, quantizers=["press"], popular=True
        )
        self.project.override(*({"id": name} | entry for name, entry in self.entries.items()))
        self.project.run("--allow-removals", *flags)

    @rule(config=CONFIGS, gated=st.booleans())
    def a_model_appears(self, config, gated):
        self.a_model_is_published(config, gated)

    def a_model_is_published(self, config, gated):
        name, files = f"{self.publishers[0]}/m{next(self.numbers)}", {"model.safetensors": safetensors(1_000)}
        return self.hub.add(model(name, config, files=files, gated=gated, safetensors=summary(SEVEN_B)))

    @rule(number=PICK, kind=st.sampled_from(["", "-FP8", "-GGUF", "own"]), template=TEMPLATES)
    def a_copy_appears_or_changes(self, number, kind, template):
        original = self.pick(number).id
        name = f"{original}-GGUF" if kind == "own" else f"press/{original.partition('/')[2]}{kind}"
        tags = [f"base_model:{original}", f"base_model:{'quantized' if kind else 'finetune'}:{original}"]
        if name.endswith("GGUF"):
            made = gguf_repository(name, {"m-Q8_0.gguf": seven_b()[0]}, tags=tags, gguf={"chat_template": template})
        else:
            made = model(name, tags=tags, safetensors=summary(SEVEN_B, "F8_E4M3" if kind else "BF16"))
            made.files["model.safetensors"] = b""
        made.sha = f"{next(self.numbers):040x}"
        self.hub.add(made)

    @rule(number=PICK, config=st.none() | CONFIGS)
    def a_copy_goes_or_gets_another_config(self, number, config):
        copies = [each for each in self.hub.models.values() if each.id.startswith("press/m")]
        if copies and config and "config.json" in (chosen := copies[number % len(copies)]).files:
            commit(chosen, config)
        elif copies:
            del self.hub.models[copies[number % len(copies)].id]

    @rule(number=PICK, base=st.none() | PICK)
    def a_base_model_is_named(self, number, base):
        base_id = "lab/steady" if base is None else self.pick(base).id
        self.pick(number).fields["tags"] = [f"base_model:{base_id}", f"base_model:finetune:{base_id}"]

    @rule(number=PICK, template=TEMPLATES, counted=SUMMARIES)
    def a_commit_changes_the_row(self, number, template, counted):
        commit(changed := self.pick(number))
        changed.fields |= {"safetensors": counted, "config": {"chat_template_jinja": template}}

    @rule(gated=st.booleans())
    def a_popular_model_appears(self, gated):
        self.hub.add(model(f"star/s{next(self.numbers)}", gated=gated, safetensors=summary(SEVEN_B), **WIDELY_USED))

    @rule(number=PICK, config=CONFIGS, card=CARDS)
    def a_commit_arrives(self, number, config, card):
        commit(self.pick(number), config, **{"README.md": card})

    @rule(number=PICK, config=CONFIGS)
    def a_commit_is_seen_before_its_summary(self, number, config):
        commit(changed := self.pick(number), config)
        changed.fields["safetensors"] = None
        self.refresh()
        changed.fields["safetensors"] = summary(SEVEN_B)

    @rule(number=PICK, spoilt=st.sampled_from([("config.json", b"{"), ("README.md", b"---\nlicense: [\n---\n")]))
    def a_bad_commit_is_seen_and_reverted(self, number, spoilt):
        changed, (name, content) = self.pick(number), spoilt
        good = changed.files[name]
        commit(changed, **{name: content})
        self.refresh()
        commit(changed, **{name: good})

    @rule(number=PICK, license_id=st.sampled_from(["mit", "gemma"]), likes=st.integers(0, 3))
    def the_listing_changes_without_a_commit(self, number, license_id, likes):
        self.pick(number).fields |= {"tags": [f"license:{license_id}"], "likes": likes}

    @rule(number=PICK, publisher=st.integers(0, 1))
    def a_model_is_renamed(self, number, publisher):
        self.rename(self.pick(number).id, f"{self.publishers[publisher]}/m{next(self.numbers)}")

    @rule()
    def a_publisher_is_renamed_and_the_settings_follow(self):
        old, self.publishers[1] = self.publishers[1], f"beta{next(self.numbers)}"
        for name in [name for name in self.hub.models if name.startswith(f"{old}/")]:
            self.rename(name, name.replace(old, self.publishers[1], 1))

    def rename(self, old_id, new_id):
        """The tags follow, since only a dataset that has seen the former id could make sense of it."""
        self.hub.rename(old_id, new_id)
        for each in list(self.hub.models.values()):
            each.fields["tags"] = [re.sub(f":{old_id}$", f":{new_id}", tag) for tag in each.fields.get("tags", [])]
            if re.fullmatch(rf"press/{old_id.partition('/')[2]}(-.*)?", each.id):
                del self.hub.models[each.id]

    @rule(number=PICK)
    def a_model_is_private_for_a_week(self, number):
        hidden = self.pick(number)
        hidden.fields["private"] = True
        self.refresh()
        hidden.fields["private"] = False

    @rule(number=PICK)
    def a_model_is_deleted(self, number):
        name = self.pick(number).id
        del self.hub.models[name]
        self.has_deleted = True
        self.forget_entries_of(name)

    @rule(number=PICK, entry=ENTRIES)
    def an_override_comes_or_goes(self, number, entry):
        name = self.pick(number).id
        self.forget_entries_of(name)
        self.entries |= {name: entry} if entry else {}

    def forget_entries_of(self, name):
        self.entries = {key: entry for key, entry in self.entries.items() if self.hub.renamed.get(key, key) != name}

    @rule()
    def the_cache_is_lost(self):
        shutil.rmtree(self.project.cache, ignore_errors=True)

    @rule(place=PLACES, answer=ANSWERS, full=st.booleans())
    def a_week_goes_wrong(self, place, answer, full):
        self.hub.interfere = lambda request: (
            answer if place in request.target and "pinned" not in request.path else None
        )
        self.refresh(*["--full"] * full)
        self.hub.interfere = lambda request: None

    @rule()
    def a_week_goes_well(self):
        self.refresh("--strict")

    def teardown(self):
        self.hub.interfere = lambda request: None
        # A record whose publisher the settings have dropped is meant to stay until it is pruned, even if it is deleted.
        self.refresh("--strict", *["--prune"] * (self.has_deleted and "beta" not in self.publishers))
        first, overrides = self.project.folder / "first", self.project.output.with_name("overrides.json")
        self.refresh("--strict", "--output", f"{first}/", "--overrides", overrides, "--cache-dir", first / "cache")
        found = list(differences(lasting(self.project.output.parent), lasting(first)))
        assert not found, found


def test_one_healthy_run_gives_what_a_first_run_would(project, hub):
    seeded = settings(
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],  # shrinking a failure takes many minutes
        max_examples=EXAMPLES,
        stateful_step_count=16,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Weeks(project, hub), settings=seeded)
