"""Formats a sign's description for display."""

from handshape.signs.model import Sign, SignHand, SignType

SIGN_TYPE_TEXTS = {
    SignType.ONE_HANDED: "one-handed",
    SignType.SYMMETRICAL: "symmetrical or alternating",
    SignType.ASYMMETRICAL_SAME_HANDSHAPE: "asymmetrical, same handshape",
    SignType.ASYMMETRICAL_DIFFERENT_HANDSHAPE: "asymmetrical, different handshapes",
}
FINGER_NAMES = {"t": "thumb", "i": "index", "m": "middle", "r": "ring", "p": "little"}


def format_handshapes(hand: SignHand) -> str:
    """Return the start handshape, followed by the end handshape if that differs."""
    return " → ".join(dict.fromkeys((hand.start.label, hand.end.label)))


def format_selected_fingers(sign: Sign) -> str:
    return ", ".join(FINGER_NAMES[code] for code in sign.selected_fingers)


def format_summary(sign: Sign) -> str:
    """Return the dominant hand's shapes, the sign type and the major location in one line."""
    return f"{format_handshapes(sign.dominant)}  ·  {SIGN_TYPE_TEXTS[sign.sign_type]}  ·  {sign.location.lower()}"
