"""Small chat templates of our own, with the markers of real formats."""

TURNS = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
PROMPT = "{% if add_generation_prompt %}<|im_start|>assistant\n{}{% endif %}"
TOOLS = "{% if tools %}{{ tools | tojson }} Answer with {}{% endif %}"


def template(call=None, prompt="", extra=""):
    return (TOOLS.replace("{}", call) if call else "") + TURNS + extra + PROMPT.replace("{}", prompt)


PLAIN = template()
HERMES = template("<tool_call>{...}</tool_call>")
SWITCH = "{% if enable_thinking is false %}<think></think>{% endif %}"
HYBRID = template("<tool_call>{...}</tool_call>", prompt=SWITCH)
DROPS_THINKING = "{{ m.content.split('</think>')[-1] }}"


def listed(text, eos_token="<|im_end|>"):
    """The `config` of a listing's row."""
    return {"tokenizer_config": {"chat_template": text, "eos_token": eos_token}}
