import pytest

from ovood_ros.errors import ConfigError
from ovood_ros.heads.vocabulary import THINGS_PATH, shipped_words
from ovood_ros.scorers.name_tree import MAX_NAMES, read_tree


@pytest.mark.parametrize(
    "content",
    [
        b"animal:\n  pet: [dog]\n  wild boar:\ntyre:\n",
        b"\xef\xbb\xbfanimal:\r\n- pet: dog\r\n- wild   boar\r\n\r\ntyre: []",
        "{animal: [{pet: [dog]}, wild boar], tyre: }".encode("utf-16"),
    ],
)
def test_lists_and_mappings_nest_to_any_depth(tmp_path, content):
    (tmp_path / "tree.yaml").write_bytes(content)
    names = ["/".join(branch) for branch in read_tree(tmp_path / "tree.yaml")]
    assert names == ["animal", "animal/pet", "animal/pet/dog", "animal/wild boar", "tyre"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("animal: {pet: [dog, Animal]}", "'Animal' is under itself, a cycle: animal > pet > Ani"),
        ("animal: [dog]\ntoy: [Dog]", "'Dog' is a duplicate: animal > dog, and toy > Dog"),
        ("animal: [dog, dog]", "'dog' is a duplicate"),
        ("animal: [dog]\nanimal: [cat]", "'animal' is given twice"),
        ("animal: &a [*a]", "aliases"),
        ("animal: cow, goat", "'cow, goat' is no single name"),
        ("sign: [no]", "quotes"),
        ("{}", "no name"),
        ("- dog", "such as 'animal"),
        (f"a: {[f'thing {n}' for n in range(MAX_NAMES)]}", "limit"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_tree_is_refused_with_its_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "tree.yaml").write_text(text)
    with pytest.raises(ConfigError, match=f"tree.yaml.*{cause}"):
        read_tree(tmp_path / "tree.yaml")


def test_the_shipped_tree_ends_in_the_learned_prompts_things():
    assert [b[-1] for b in read_tree(THINGS_PATH) if len(b) == 3] == shipped_words()[0]
