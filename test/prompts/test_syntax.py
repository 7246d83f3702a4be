import pytest

from ovood_ros.prompts.parsing import MAX_PROMPTS, Prompt, parse_prompt, parse_prompts


@pytest.mark.parametrize(
    ("entry", "prompt"),
    [
        ("  objects  on road ", Prompt("text", "objects on road")),
        ("foreground objects:0.6", Prompt("text", "foreground objects", 0.6)),
        ("shadow: -1", Prompt("text", "shadow", -1)),
        ("sign: stop", Prompt("text", "sign: stop")),
        ("Learned:my dir/a.safetensors:2", Prompt("learned", "my dir/a.safetensors", 2)),
        ("IMAGE: crops/drain.png:-1", Prompt("image", "crops/drain.png", -1)),
    ],
)
def test_an_entry_has_a_kind_a_value_and_a_weight(entry, prompt):
    assert parse_prompt(entry) == prompt


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (["tire:0,5"], "such as 0.5"),
        (["tire:0"], "not 0"),
        ([":1"], "empty"),
        (["Tire", "tire:2"], "twice"),
        (["shadow:-1"], "background"),
        (["learned:default:-1", "tire"], "background"),
        ([f"thing {n}" for n in range(MAX_PROMPTS + 1)], "limit"),
    ],
)
def test_bad_prompts_are_refused_with_the_cause(entries, cause):
    with pytest.raises(ValueError, match=cause):
        parse_prompts(entries)
