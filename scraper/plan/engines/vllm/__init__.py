"""vLLM's rules. Paths in comments are in its source."""

from scraper.plan.engines.vllm.launch import (
    command,
    judge,
    model_options,
    must_be_made,
    notes,
    suits,
    support,
    warnings,
)
from scraper.plan.engines.vllm.layouts import (
    FACTS,
    describe_layout,
    max_stages,
    offloads,
    single_stage_layouts,
    tie_break_key,
    why_invalid,
)
from scraper.plan.engines.vllm.memory import place
