"""llama.cpp's rules. Paths in comments are in its source."""

from scraper.plan.engines.llama_cpp.launch import command, judge, must_be_made, notes, suits, support, warnings
from scraper.plan.engines.llama_cpp.layouts import (
    FACTS,
    describe_layout,
    max_stages,
    offloads,
    single_stage_layouts,
    tie_break_key,
    why_invalid,
)
from scraper.plan.engines.llama_cpp.memory import place
