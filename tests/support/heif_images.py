"""Generates tiled HEIF images (ISO/IEC 23008-12), as phones store them."""

import struct
from io import BytesIO

import av

from support.edge_case_videos import encode_video

TILE_SIZE = 128


def _pack_box(kind, *parts, version=None):
    payload = (b"" if version is None else bytes([version, 0, 0, 0])) + b"".join(parts)
    return struct.pack(">I4s", 8 + len(payload), kind) + payload


def _encode_tile(image):
    """The HEVC decoder configuration and the coded data of one tile."""
    options = {"preset": "ultrafast", "x265-params": "log-level=none:pools=1:info=0:bframes=0:qp=10"}
    file = encode_video(BytesIO(), [image.copy()], "libx265", options, container_format="mp4")
    with av.open(BytesIO(file.getvalue())) as container:
        return container.streams.video[0].codec_context.extradata, bytes(next(container.demux()))


def encode_heif(image, quarter_turns=0, mirror_axis=None, transfer=13):
    """A grid of TILE_SIZE tiles, displayed rotated counterclockwise and then mirrored."""
    height, width = image.shape[:2]
    rows, columns = range(0, height, TILE_SIZE), range(0, width, TILE_SIZE)
    tiles = [_encode_tile(image[y : y + TILE_SIZE, x : x + TILE_SIZE]) for y in rows for x in columns]
    items = [struct.pack(">4B2H", 0, 0, len(rows) - 1, len(columns) - 1, width, height), *(data for _, data in tiles)]
    item_ids = range(1, len(items) + 1)  # the grid is item 1
    properties = [
        _pack_box(b"hvcC", tiles[0][0]),
        _pack_box(b"ispe", struct.pack(">II", TILE_SIZE, TILE_SIZE), version=0),
        _pack_box(b"colr", b"nclx", struct.pack(">3HB", 1, transfer, 6, 0)),
        _pack_box(b"ispe", struct.pack(">II", width, height), version=0),
        _pack_box(b"irot", bytes([quarter_turns])),
        _pack_box(b"imir", bytes([mirror_axis or 0])),
    ]
    # Property indices count from 1, and 0x80 marks a property as essential.
    associations = [[3, 4, 0x85] + [0x86] * (mirror_axis is not None)] + [[0x81, 2, 3]] * len(tiles)
    entries = [
        struct.pack(">HB", n, len(indices)) + bytes(indices) for n, indices in zip(item_ids, associations, strict=True)
    ]
    infos = [
        _pack_box(b"infe", struct.pack(">HH4sx", n, 0, b"grid" if n == 1 else b"hvc1"), version=2) for n in item_ids
    ]

    def pack_header(data_offset):
        extents = [
            struct.pack(">3H2I", n, 0, 1, data_offset + sum(map(len, items[: n - 1])), len(items[n - 1]))
            for n in item_ids
        ]
        references = struct.pack(f">{len(tiles) + 2}H", 1, len(tiles), *item_ids[1:])
        return _pack_box(b"ftyp", b"heic\0\0\0\0mif1heic") + _pack_box(
            b"meta",
            _pack_box(b"hdlr", struct.pack(">4x4s13x", b"pict"), version=0),
            _pack_box(b"pitm", struct.pack(">H", 1), version=0),
            _pack_box(b"iloc", struct.pack(">BxH", 0x44, len(items)), *extents, version=0),
            _pack_box(b"iinf", struct.pack(">H", len(items)), *infos, version=0),
            _pack_box(b"iref", _pack_box(b"dimg", references), version=0),
            _pack_box(
                b"iprp",
                _pack_box(b"ipco", *properties),
                _pack_box(b"ipma", struct.pack(">I", len(items)), *entries, version=0),
            ),
            version=0,
        )

    return pack_header(len(pack_header(0)) + 8) + _pack_box(b"mdat", *items)
