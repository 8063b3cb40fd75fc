"""llama-server's command on Windows, where neither cmd nor PowerShell reads a POSIX shell's quotes as it does."""

import pytest

from scraper.plan.engines import shell
from tests.plan.samples import LLAMA_8B, size_record


@pytest.fixture(autouse=True)
def on_windows(monkeypatch):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)


@pytest.mark.parametrize(
    ("word", "written"),
    [
        (r"C:\models\m-Q4_K_M.gguf", r"C:\models\m-Q4_K_M.gguf"),
        (r"C:\My models\Ann's.gguf", '"C:\\My models\\Ann\'s.gguf"'),
        ("a&b.gguf", '"a&b.gguf"'),
        ("$(a)`.gguf", '"`$(a)``.gguf"'),
        ('a"\u201d&b', '"a""`\u201d&b"'),
    ],
)
def test_a_word_stays_one_word(word, written):
    assert shell.join_local_command([("llama-server", word)]) == f"llama-server {written}"


def test_a_plan_has_no_bare_comma_and_no_double_ampersand():
    sizing = size_record(LLAMA_8B, gpu="2x3060", pp=2, quant="Q4_K_M")
    assert '--tensor-split "1,1"' in sizing.plan.command
    assert ", and then llama-quantize" in " ".join(sizing.warnings)
