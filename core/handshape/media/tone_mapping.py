"""Maps PQ and HLG frames (ITU-R BT.2100) to SDR BT.709.

HDR reference white becomes SDR white (ITU-R BT.2408), and highlights are compressed above a knee. The curve is
fixed, so a frame's pixels do not depend on its neighbours or on mastering metadata.
"""

from functools import cache

import numpy as np
from av.video import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from handshape.jit import jit_kernel

REFERENCE_WHITE, PQ_PEAK, HLG_PEAK = 203, 10_000, 1000  # cd/m²
HLG_SYSTEM_GAMMA, SDR_GAMMA = 1.2, 2.4
KNEE = 0.7  # linear light, relative to reference white, below which nothing is compressed
SIGNAL_MAX, LINEAR_MAX = 1023, 16383  # last indices of the lookup tables

# From limited-range 10-bit YCbCr to R'G'B' in 0..SIGNAL_MAX, with BT.2020's coefficients.
LUMA_GAIN = SIGNAL_MAX / 876
CR_TO_RED, CB_TO_GREEN, CR_TO_GREEN, CB_TO_BLUE = (SIGNAL_MAX / 896 * k for k in (1.4746, -0.16455, -0.57135, 1.8814))

# From linear RGB to linear BT.709 RGB.
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
GAMUT_MATRICES: dict[int, np.ndarray] = {
    ColorPrimaries.BT709: np.eye(3),
    ColorPrimaries.SMPTE432: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
}


def tone_map_frame(frame: VideoFrame, width: int, height: int, reformatter: VideoReformatter) -> np.ndarray:
    """The SDR RGB image (height, width, 3) of a frame whose `color_trc` is PQ or HLG."""
    tables = _build_tables(frame.color_trc)
    gamut = GAMUT_MATRICES.get(frame.color_primaries, BT2020_TO_BT709).astype(np.float32)
    # Phones and cameras record in this format, for which reformatting does nothing.
    source_matrix = None if frame.colorspace in (0, 1, 5, 6) else Colorspace.BT2020  # RGB, BT.709 and BT.601 convert
    frame = reformatter.reformat(
        frame,
        width,
        height,
        "yuv420p10le",
        source_matrix,
        Colorspace.BT2020,
        dst_color_range=ColorRange.MPEG,
        threads=1,
    )
    planes = [np.frombuffer(plane, np.uint16).reshape(-1, plane.line_size // 2) for plane in frame.planes]  # type: ignore[call-overload]
    image = np.empty((height, width, 3), np.uint8)
    _tone_map_planes(planes[0], planes[1], planes[2], *tables, gamut, image)
    return image


@cache
def _build_tables(transfer: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lookup tables: signal to linear light, luminance to gain (the OOTF), and linear light to SDR bytes."""
    signal, linear = np.linspace(0, 1, SIGNAL_MAX + 1), np.linspace(0, 1, LINEAR_MAX + 1)
    if transfer == ColorTrc.SMPTE2084:
        power = signal ** (32 / 2523)
        light = (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
        gain = np.full_like(linear, PQ_PEAK / REFERENCE_WHITE)
    else:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        gain = linear ** (HLG_SYSTEM_GAMMA - 1) * HLG_PEAK / REFERENCE_WHITE
    return light.astype(np.float32), gain.astype(np.float32), np.rint(255 * linear ** (1 / SDR_GAMMA)).astype(np.uint8)


@jit_kernel
def _round_index(position: float, last_index: int) -> np.int32:
    return min(max(np.int32(np.float32(position) + np.float32(0.5)), np.int32(0)), np.int32(last_index))


@jit_kernel
def _tone_map_planes(
    luma: np.ndarray,
    cb_plane: np.ndarray,
    cr_plane: np.ndarray,
    to_linear: np.ndarray,
    to_gain: np.ndarray,
    to_byte: np.ndarray,
    gamut: np.ndarray,
    image: np.ndarray,
) -> None:
    """Fill `image` row by row. Arithmetic and table lookups are in separate loops, so that the former vectorize."""
    (rr, rg, rb), (gr, gg, gb), (br, bg, bb) = gamut
    height, width = image.shape[:2]
    indices, light = np.empty((3, width), np.uint16), np.empty((3, width), np.float32)
    chroma_terms, gains = np.empty((3, width), np.float32), np.empty(width, np.float32)
    one, knee, scale = np.float32(1), np.float32(KNEE), np.float32(LINEAR_MAX)
    for row in range(height):
        if row % 2 == 0:
            for x in range(width):
                cb, cr = cb_plane[row >> 1, x >> 1] - 512.0, cr_plane[row >> 1, x >> 1] - 512.0
                chroma_terms[0, x] = CR_TO_RED * cr - 64 * LUMA_GAIN
                chroma_terms[1, x] = CB_TO_GREEN * cb + CR_TO_GREEN * cr - 64 * LUMA_GAIN
                chroma_terms[2, x] = CB_TO_BLUE * cb - 64 * LUMA_GAIN
        for channel in range(3):
            for x in range(width):
                signal = np.float32(luma[row, x]) * np.float32(LUMA_GAIN) + chroma_terms[channel, x]
                indices[channel, x] = _round_index(signal, SIGNAL_MAX)
            for x in range(width):
                light[channel, x] = to_linear[indices[channel, x]]
        for x in range(width):
            luminance = np.float32(0.2627) * light[0, x] + np.float32(0.678) * light[1, x]
            indices[0, x] = _round_index((luminance + np.float32(0.0593) * light[2, x]) * scale, LINEAR_MAX)
        for x in range(width):
            gains[x] = to_gain[indices[0, x]]
        for x in range(width):
            r, g, b = light[0, x] * gains[x], light[1, x] * gains[x], light[2, x] * gains[x]
            r, g, b = rr * r + rg * g + rb * b, gr * r + gg * g + gb * b, br * r + bg * g + bb * b
            # One factor for the three channels preserves hue. It is `scale` up to the knee.
            peak = max(r, g, b, knee)
            factor = scale * (one - (one - knee) * (one - knee) / (peak + one - knee - knee)) / peak
            indices[0, x] = _round_index(r * factor, LINEAR_MAX)
            indices[1, x] = _round_index(g * factor, LINEAR_MAX)
            indices[2, x] = _round_index(b * factor, LINEAR_MAX)
        for x in range(width):
            for channel in range(3):
                image[row, x, channel] = to_byte[indices[channel, x]]
