"""Writes a bundle, and starts it once before it gets its name."""

from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import cast

from bag_tools.bundling import graphs
from bag_tools.bundling.quantising import write_int8
from bag_tools.bundling.tracing import write_graph
from bag_tools.files import atomic
from ovood_ros import __version__
from ovood_ros.bundle import manifest
from ovood_ros.bundle.folder import INT8, TOKENIZER, Arrays, finish_bundle, sha256_of
from ovood_ros.config import Config
from ovood_ros.config.keys import changed
from ovood_ros.detectors.owl import Owl
from ovood_ros.errors import ConfigError, InputError
from ovood_ros.heads.weights import LearnedPrompt, learned_path
from ovood_ros.pipeline import Pipeline
from ovood_ros.prompts.parsing import Prompt, parse_prompt, parse_prompts
from ovood_ros.scorers.building import HeadBuilder
from ovood_ros.scorers.listing import Listing, prompts_in_force
from ovood_ros.segmenter.network import Network
from ovood_ros.torch_models import TorchModels

TRACED_TEXTS = ["cone", "dog", "box:0.5", "shadow:-1", "puddle:-0.5"]
"""They take the place of the config's own text prompts, which are inputs of a bundle."""
IMAGE_NETWORKS = ("detector", "segmenter")
PLAIN = {"bundle": "", "device": "cpu", "precision": "float32", "fast": False}


def make_bundle(config: Config, out: Path, tell: Callable[[str], None] = print) -> None:
    if config.detector.name != "owlvit" or not config.learned_feature:
        raise ConfigError(
            "only the default family can be bundled: OWL-ViT with calibrated scores, as in the "
            "presets default, fast and accurate"
        )
    if out.exists():
        raise InputError(f"{out} exists; name a new folder")
    config = changed(config, PLAIN)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as folder:
        folder.mkdir()
        _write(config, folder, tell)
        tell("checking the bundle against torch")
        pipeline = Pipeline(changed(config, {"bundle": str(folder)}))
        pipeline.detector.encode_prompts(["box"])  # The text graph is checked when it is loaded.
        pipeline.warm_up()
        Pipeline(changed(pipeline.config, {"precision": "int8"})).warm_up()


def _write(config: Config, folder: Path, tell: Callable[[str], None]) -> None:
    models = cast(TorchModels, Pipeline(config).models)
    detector = cast(Owl, models.detector)
    traced = _as_traced(config)
    files = models.load_learned(traced)
    in_force, learned = prompts_in_force(traced, files)
    build = HeadBuilder(in_force, learned, models.embeddings)
    road, segmenter = models.road_heads(traced, learned), models.segmenter

    views = graphs.probe_patches(detector)
    arrays: Arrays = {}
    for graph in (
        graphs.detector_graph(detector),
        graphs.text_graph(detector),
        graphs.road_graph(road, views),
        graphs.heads_graph(build, road, views),
        *([graphs.segmenter_graph(cast(Network, segmenter.network))] if segmenter else []),
    ):
        tell(f"exporting the {graph.name} graph")
        arrays |= write_graph(graph, folder)
        if graph.name in IMAGE_NETWORKS:
            write_int8(folder / f"{graph.name}.onnx", folder / f"{graph.name}{INT8}.onnx")
    if detector.library.tokenizer:
        detector.library.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))

    prompts = [prompt for prompt in parse_prompts(traced.prompts) if prompt.kind == "learned"]
    listed = dict(zip(prompts, files, strict=True))
    for prompt, file in listed.items():
        for number, own in enumerate(file.corrections):
            prefix = f"{prompt.label}/{number}"
            arrays |= {f"{prefix}/support": own.support, f"{prefix}/weights": own.weights}
    segmenter_entry = None
    if segmenter:
        weights = segmenter.weights
        arrays |= {f"fusion/{name}": array for name, array in vars(weights.network).items()}
        segmenter_entry = manifest.SegmenterEntry(p=weights.p, seen_frames=weights.seen_frames)
    libraries = {name: metadata.version(name) for name in ("torch", "transformers", "onnxscript")}
    description = manifest.Manifest(
        version=manifest.VERSION,
        made_with={"ovood_ros": __version__, **libraries},
        settings=manifest.fixed_settings(config),
        detector=_detector_entry(detector),
        learned={prompt.label: _learned_entry(prompt, file) for prompt, file in listed.items()},
        heads=_heads_entry(in_force, learned, build),
        segmenter=segmenter_entry,
    )
    finish_bundle(folder, description, arrays)


def _as_traced(config: Config) -> Config:
    """With every head that a change of prompts or of other keys could call for."""
    kept = [entry for entry in config.prompts if parse_prompt(entry).kind != "text"]
    labels = [prompt.label for prompt in map(parse_prompt, kept) if prompt.kind == "learned"]
    if len(set(labels)) < len(labels):
        raise ConfigError("a bundle knows learned prompts by their file names, which must differ")
    prompts = [*kept, *([] if labels else ["learned:default"]), *TRACED_TEXTS]
    health = config.health.model_copy(update={"enabled": True})
    return config.model_copy(update={"prompts": prompts, "health": health})


def _detector_entry(detector: Owl) -> manifest.DetectorEntry:
    return manifest.DetectorEntry(
        revision=detector.revision,
        max_side_px=detector.max_side_px,
        patch_px=detector.patch_px,
        max_tokens=detector.library.max_tokens,
    )


def _learned_entry(prompt: Prompt, file: LearnedPrompt) -> manifest.LearnedEntry:
    return manifest.LearnedEntry(
        sha256=sha256_of(learned_path(prompt.value)),
        replaces_shipped=file.replaces_shipped,
        corrections=[own.p for own in file.corrections],
        seen_frames=file.seen_frames,
    )


def _heads_entry(
    config: Config, learned: Sequence[LearnedPrompt], build: HeadBuilder
) -> manifest.HeadsEntry:
    return manifest.HeadsEntry(
        prompts=manifest.fixed_prompts(Listing.of(config, learned)),
        groups=build(build.inputs).groups,
        names=build.labels.names.tolist(),
        voting=learned[0].heads.p.voting,
        suppression=learned[0].heads.p.suppression,
    )
