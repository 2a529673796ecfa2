"""Lexicon tables, the prior that they and a corpus's labels give, flags, and weak labels."""

from types import SimpleNamespace

import numpy as np
import pytest

from core.annotation.test_sign_tiers import END, START, make_signing, set_label
from handshape import HandshapeError, Side
from handshape.annotation import weak_labels
from handshape.annotation.corpus_index import CorpusIndex
from handshape.annotation.document import Document
from handshape.annotation.lab_inventory import InventoryEntry, LabInventory
from handshape.annotation.lexicon import Handshapes, Lexicon, LexiconEntry, apply_lexicon_prior, index_entries
from handshape.annotation.lexicon_table import import_lexicon, load_lexicon, read_lexicon
from handshape.annotation.model import Field, make_sign_annotation
from handshape.annotation.ranking import LabelRanker
from handshape.annotation.track_features import TrackFeatures
from handshape.elan.time_map import FrameTimeMap
from support import sign_tracks
from support.eaf_files import write_glossed_eaf

GLOSSES = "CLOSE", "TAP", "SWEEP"


def write_table(directory, text):
    (path := directory / "table.csv").write_text(text, "utf-8")
    return path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Gloss;Handshape\nHouse;5.0\nNONE;NA", ("House", ("5", "", "", ""))),
        (
            "EntryID,LemmaID,SignBankLemmaID,Handshape.2.0,MarkedHandshape.2.0,FlexionChange.2.0,"
            "NonDominantHandshape.2.0,HandshapeM2.2.0\nhouse_1,house,HOUSE,open_b,0,0,B,s",
            ("house_1", ("open_b", "open_b", "B", "B")),
        ),
        ("EntryID,Handshape.2.0,FlexionChange.2.0\ngrab,5,1", ("grab", ("5", "", "", ""))),
        (
            "Signbank ID,Lemma ID Gloss,Annotation ID Gloss (English),Handedness,Strong Hand,Weak Hand\n7,H,H-A,2a,1,B",
            ("H-A", ("1", "", "B", "")),
        ),
        ("sign,gloss,dominant_hand,dominant_start,dominant_end\na1,'=X,left,5,S", ("=X", ("5", "S", "", ""))),
    ],
)
def test_columns_are_recognised_by_their_names(text, expected, tmp_path):
    assert read_lexicon(write_table(tmp_path, text)) == [expected]


def test_importing_replaces_only_the_tables_glosses_and_names_unknown_shapes(tmp_path):
    assert import_lexicon(write_table(tmp_path, "gloss,handshape\n=A,5\nB,S\nB,A"), tmp_path) == []
    (warning,) = import_lexicon(write_table(tmp_path, "gloss,handshape\nb,beak"), tmp_path)
    assert "'beak'" in warning
    with pytest.raises(HandshapeError, match="no row with both"):
        import_lexicon(write_table(tmp_path, "gloss,handshape\nb,"), tmp_path)
    assert [(gloss, shapes[0]) for gloss, shapes in load_lexicon(tmp_path)] == [("=A", "5"), ("b", "beak")]


def test_glosses_match_across_case_separators_and_variant_numbers():
    rows = ("ice_cream", "S"), ("about_1", "1"), ("about_2", "O"), ("no", "3"), ("no_2", "5")
    lexicon = Lexicon(index_entries(LexiconEntry(gloss, Handshapes(label)) for gloss, label in rows))
    labels = [list(lexicon.count_labels(gloss, True, Field.START)) for gloss in ("ICE-CREAM", "About", "NO", "")]
    assert labels == [["S"], ["1", "O"], ["3"], []]


def test_the_prior_breaks_a_near_tie_but_never_overrides_the_video():
    probabilities, base_rates, groups = np.array([0.6, 0.399, 0.001]), np.full(3, 1 / 3), np.arange(3)
    posterior, is_flagged = apply_lexicon_prior(probabilities, base_rates, groups, np.eye(3)[1])
    assert (posterior.argmax(), posterior.sum(), is_flagged) == (1, pytest.approx(1), False)
    posterior, is_flagged = apply_lexicon_prior(probabilities, base_rates, groups, np.eye(3)[2])
    assert (posterior.tolist(), is_flagged) == (probabilities.tolist(), True)


@pytest.fixture
def signing(tmp_path):
    """A track, and two files that gloss it."""
    track, _, intervals = make_signing(tmp_path)
    tiers = {"Gloss": [(start, end, gloss) for (start, end, _), gloss in zip(intervals, GLOSSES, strict=True)]}
    return track, *(write_glossed_eaf(tmp_path / name, tiers) for name in ("a.eaf", "b.eaf"))


def make_ranker(track, document, corpus):
    indexes = {side: document.get_label_index(side) for side in Side}
    features = TrackFeatures(track, FrameTimeMap(track.times))
    return LabelRanker(features, track.settings, indexes, corpus.get_lexicon(document))


def test_one_label_is_the_prior_for_its_gloss_in_other_files_unless_they_are_blind(signing, tmp_path):
    track, first, second = signing[0], *map(Document.open, signing[1:])
    corpus = CorpusIndex.open(tmp_path)
    set_label(first, 2, START, "клюв")
    set_label(first, 0, END, "V/2")
    corpus.update_document(first)
    tokens = [make_sign_annotation(second.signs[index], role) for index, role in ((2, START), (0, END), (1, START))]
    ranker = make_ranker(track, second, corpus)
    assert [ranker.check_lexicon(token) for token in tokens] == [("клюв", False), ("V/2", True), None]
    rankings = ranker.rank_labels(tokens)
    assert [[guess.label for guess in guesses[:2]] for guesses in rankings[:2]] == [["клюв", "Y"], ["S", "V/2"]]
    second.blind = True
    assert make_ranker(track, second, corpus).check_lexicon(tokens[0]) is None


def test_a_confirmed_label_is_compared_with_the_other_tokens_in_the_labs_names(signing, tmp_path):
    LabInventory((InventoryEntry("кулак", ("S",)),)).save(tmp_path)
    import_lexicon(write_table(tmp_path, "gloss,dominant_start,dominant_end\nclose,,fist\nsweep,l,"), tmp_path)
    document = Document.open(signing[1])
    labels = (0, END, "кулак"), (2, START, "Y"), (1, START, "V/2")
    tokens = [set_label(document, *label).added[0] for label in labels]
    ranker = make_ranker(signing[0], document, CorpusIndex.open(tmp_path))
    assert [ranker.check_lexicon(token) for token in tokens] == [("кулак", False), ("L", True), None]


def test_an_asl_lex_code_leaves_the_choice_among_its_shapes_to_the_video(tmp_path):
    track = sign_tracks.make_isolated_track(sign_tracks.SignScript([(0.3, 1.4, "open A"), (1.3, 1.4, "open A")]))
    import_lexicon(write_table(tmp_path, "gloss,handshape\nten,a"), tmp_path)
    document = Document.open(write_glossed_eaf(tmp_path / "a.eaf", {"Gloss": [(0, 2400, "TEN")]}))
    ranker, token = (
        make_ranker(track, document, CorpusIndex.open(tmp_path)),
        make_sign_annotation(document.signs[0], START),
    )
    assert (ranker.rank_labels([token])[0][0].label, ranker.check_lexicon(token)) == ("open A", ("open A", False))


def test_weak_labels_cover_the_start_of_the_stroke_unless_the_video_contradicts_them(signing, tmp_path, monkeypatch):
    track, path, _ = signing
    tracks = {"talk": track, "sweep_3": sign_tracks.make_isolated_track(sign_tracks.SWEEP, dominant=Side.LEFT)}

    def open_media(video):
        return SimpleNamespace(path=video, times=tracks[video.stem].times, start_offset=0)

    monkeypatch.setattr("handshape.annotation.annotation_set.open_media", open_media)
    monkeypatch.setattr(weak_labels, "open_media", open_media)
    monkeypatch.setattr(weak_labels, "load_corrected_track", lambda video, _: tracks[video.stem])
    table = read_lexicon(write_table(tmp_path, "gloss,handshape\nclose,5\ntap,s\nsweep,y"))
    lexicon = Lexicon(index_entries(table))
    close, sweep = weak_labels.load_weak_annotations(path, lexicon, track.settings)
    assert (close.label, close.start, close.end) == ("5", pytest.approx(1.3, abs=0.2), pytest.approx(1.7, abs=0.1))
    (clip,) = weak_labels.load_weak_annotations(tmp_path / "sweep_3.mp4", lexicon, track.settings)
    assert (sweep.label, clip.label, clip.side, clip.participant) == ("Y", "Y", Side.LEFT, tmp_path.name)
