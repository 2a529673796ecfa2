"""Readable glosses for PopSign's file names, which have no spaces or punctuation.

A gloss differs from its file name only in case and in characters other than letters. `/` separates translations of
one sign, and parentheses hold the sense of an ambiguous word.
"""

import re

_GLOSSES = """
    a lot/much; all gone/gone; another/other; basket/bag; beads/necklace; bean/pea; bench/couch/sofa; big (tall);
    bump/hit; call (on phone); carriage/cart; catch (ball); catch (person); clay/play-doh; cup (mug); cup (tea);
    cut (body); cut (scissors); dish/plate; don't; each/every; fair/carnival; fire truck; fit/match; flip-flop;
    fly (airplane); french fries; full (container); full (food); garbage/trash; gas station; glass (cup);
    glass (window); glasses (eye); hair dryer; have to; he/she/it; hug/love; I/me; ice cream; if/suppose;
    inside/enter; like (same); living room; love (it); melon/pumpkin; mine/my; my/mine; nap/sleep;
    need/must/should/have to; none/nothing; over/across; peanut butter; peanut/nut; penny/cent; pick up; pick/choose;
    pretend/fake; rip/tear; rocking chair; shiver/cold; short (length); sing/song/music/play music; skate (ice);
    skate (roller); slipper/sandal; small/short; soda/pop; street/road; tape/band-aid; thank you; they/them/those;
    too/also; turn around; TV; wake up; washing machine; we/us; wipe/clean; woods/forest; your/their
"""
_GLOSS_BY_FILE_STEM = {re.sub("[^a-z]", "", gloss.lower()): gloss.strip() for gloss in _GLOSSES.split(";")}


def get_readable_gloss(file_stem: str) -> str:
    return _GLOSS_BY_FILE_STEM.get(file_stem, file_stem)
