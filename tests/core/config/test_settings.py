from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np

from handshape import Profile, Region, Settings
from handshape.config import profile_model

TRAINED_PROFILE_PATH = Path(__file__).parents[2] / "formats" / "0.3.0" / "trained.profile"


def iter_variants(parameters):
    """Yield copies of the dataclass `parameters`, each with one number changed, at any depth."""
    for field in fields(parameters):
        value = getattr(parameters, field.name)
        if isinstance(value, int | float):
            yield replace(parameters, **{field.name: not value if isinstance(value, bool) else value + 1})
        elif is_dataclass(value) and field.name not in ("models", "profile"):
            yield from (replace(parameters, **{field.name: variant}) for variant in iter_variants(value))


def test_every_option_and_parameter_changes_the_fingerprint():
    variants = [
        Settings(),
        Settings(region=Region(0, 0, 9, 9)),
        Settings(profile=Profile(adaptation=np.diag([0.9, 1.1]))),
        Settings(shapes="A,B"),
        *iter_variants(Settings()),
    ]
    assert len({settings.fingerprint for settings in variants}) == len(variants) > 6


def test_shapes_change_neither_the_tracking_fingerprint_nor_the_model_digest():
    first, second = Settings(shapes="asl"), Settings(shapes="A,B")
    assert (first.tracking_fingerprint, first.model_digest) == (second.tracking_fingerprint, second.model_digest)


def test_profile_trained_with_another_segmenter_is_retrained_once(monkeypatch, tmp_path):
    profile = Profile.load(TRAINED_PROFILE_PATH)
    profile = replace(profile, affsam=replace(profile.affsam, mean=np.zeros_like(profile.affsam.mean)))
    retrained = Settings(profile=profile)
    assert retrained.affsam.mean.any()

    monkeypatch.delattr(profile_model, "train_affsam")
    profile.with_examples([replace(profile.examples[0], key="later")]).save(tmp_path / "extended.profile")
    extended = Settings(profile=Profile.load(tmp_path / "extended.profile"))
    assert np.array_equal(extended.affsam.mean, retrained.affsam.mean)
    assert extended.tracking_fingerprint == retrained.tracking_fingerprint

    replace(profile, segmentation_digest=retrained.models.segmentation_digest).save(tmp_path / "current.profile")
    assert np.array_equal(Settings(profile=Profile.load(tmp_path / "current.profile")).affsam.mean, profile.affsam.mean)
