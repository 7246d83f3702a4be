from types import SimpleNamespace

import pytest
import torch

from ovood_ros.config import load_config
from ovood_ros.detections import UNKNOWN, shown_name
from ovood_ros.errors import ConfigError
from ovood_ros.heads.names import NameHead
from ovood_ros.heads.vocabulary import shipped_words
from ovood_ros.heads.weights import SHIPPED, read_learned
from ovood_ros.scorers.embedding_cache import EmbeddingCache


@pytest.mark.parametrize(
    ("logits", "ordinary", "name"),
    [
        ([-1, -4, -4, -4], -9, "animal > pet > dog"),
        ([-1, -1, -4, -4], -9, "animal > pet"),
        ([-1, -4, -1, -4], -9, "animal"),
        ([-4, -4, -1, -4], -9, "animal > boar"),
        ([-4, -4, -4, -1], -9, "tyre"),
        ([-1, -4, -4, -1], -9, UNKNOWN),
        ([-6, -9, -9, -9], -9, UNKNOWN),
        ([-3, -9, -9, -9], 0, UNKNOWN),
    ],
)
def test_a_box_gets_the_finest_name_that_is_sure(tmp_path, logits, ordinary, name):
    (tmp_path / "tree.yaml").write_text("animal: [pet: [dog, cat], boar]\ntyre:")
    detector = SimpleNamespace(
        encode_prompts=lambda words: torch.eye(len(words), 4), runtime=SimpleNamespace(device="cpu")
    )
    tree = EmbeddingCache(detector).names(str(tmp_path / "tree.yaml"))
    head = NameHead(tree.leaves, tree.spans, read_learned(SHIPPED).heads.p.names, False)
    batch = SimpleNamespace(logits=lambda words: torch.tensor([[logits]]).float() @ words.T)
    words = SimpleNamespace(ordinary=torch.tensor([[float(ordinary)]]))
    assert tree.names[int(head(SimpleNamespace(batch=batch, words=words)).row)] == name


def test_the_shipped_tree_needs_no_encoding(default_pipeline, monkeypatch):
    detector, things, asked = default_pipeline.detector, shipped_words()[0], []
    encode = detector.encode_prompts
    stored = read_learned(SHIPPED).heads.vocabulary.embeddings[: len(things)]
    assert (encode(things).cpu() * stored).sum(1).min() > 0.999
    monkeypatch.setattr(detector, "encode_prompts", lambda w: asked.extend(w) or encode(w))
    EmbeddingCache(detector).names("default")
    assert len(asked) <= 1


def test_a_detector_that_cannot_name_refuses_a_tree():
    with pytest.raises(ConfigError, match="a tree of names needs"):
        load_config("detr", settings={"names": "tree.yaml"})


@pytest.mark.parametrize(
    ("label", "name", "shown"),
    [
        ("learned:default", "animal > pet", "pet"),
        ("learned:default", UNKNOWN, UNKNOWN),
        ("image:rex", "animal > pet > dog", "image:rex (dog)"),
        ("dog", "animal > pet > dog", "dog"),
        ("debris", UNKNOWN, "debris"),
        ("fallen bicycle", "", "fallen bicycle"),
    ],
)
def test_people_are_shown_the_finest_name_and_a_prompt_that_says_more(label, name, shown):
    assert shown_name(label, name) == shown
