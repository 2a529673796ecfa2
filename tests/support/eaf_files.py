"""Small ELAN files for tests, and checks on what we write that share no code with the product."""

from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from itertools import count, pairwise
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import av
import numpy as np
import pympi
from lxml import etree

from handshape.elan.time_map import FrameTimeMap

SAMPLES_DIRECTORY = Path(__file__).parents[3] / "shared/data/eval/elan"
TIME_MAP = FrameTimeMap(np.arange(250) / 25)

CORPUS_XML = """<?xml version="1.0" encoding="UTF-8"?>
<!-- before the root -->
<ANNOTATION_DOCUMENT AUTHOR="lab" DATE="2020-01-02T12:00:00+00:00" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
  <LICENSE LICENSE_URL="https://example.org/terms">Terms</LICENSE>
  <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/corpus/talk.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="77"/>
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/corpus/talk.mp4" MIME_TYPE="video/mp4" TIME_ORIGIN="1000"/>
    <PROPERTY NAME="URN">urn:example</PROPERTY>
    <PROPERTY NAME="lastUsedAnnotationId">2</PROPERTY>
  </HEADER>
  <TIME_ORDER>
    <TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="400"/>
    <TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="800"/>
    <TIME_SLOT TIME_SLOT_ID="ts7"/>
    <TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="1200"/>
    <TIME_SLOT TIME_SLOT_ID="ts8" TIME_VALUE="2000"/>
    <TIME_SLOT TIME_SLOT_ID="ts9" TIME_VALUE="2400"/>
  </TIME_ORDER>
  <TIER TIER_ID="RH-Handshape" LINGUISTIC_TYPE_REF="shape" PARTICIPANT="S1" ANNOTATOR="AB">
    <ANNOTATION>
      <ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2" CVE_REF="v" EXT_REF="er1">
        <ANNOTATION_VALUE>v</ANNOTATION_VALUE>
      </ALIGNABLE_ANNOTATION>
    </ANNOTATION>
    <!-- among the annotations -->
    <ANNOTATION>
      <ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts2" TIME_SLOT_REF2="ts3" CVE_REF="l">
        <ANNOTATION_VALUE>l</ANNOTATION_VALUE>
      </ALIGNABLE_ANNOTATION>
    </ANNOTATION>
    <ANNOTATION>
      <ALIGNABLE_ANNOTATION ANNOTATION_ID="a30" TIME_SLOT_REF1="ts8" TIME_SLOT_REF2="ts9" CVE_REF="v">
        <ANNOTATION_VALUE>v</ANNOTATION_VALUE>
      </ALIGNABLE_ANNOTATION>
    </ANNOTATION>
  </TIER>
  <TIER TIER_ID="remark" LINGUISTIC_TYPE_REF="note" PARENT_REF="RH-Handshape">
    <ANNOTATION>
      <REF_ANNOTATION ANNOTATION_ID="a4" ANNOTATION_REF="a30">
        <ANNOTATION_VALUE>  lax &amp; ünsure </ANNOTATION_VALUE>
      </REF_ANNOTATION>
    </ANNOTATION>
  </TIER>
  <TIER TIER_ID="phrase" LINGUISTIC_TYPE_REF="plain">
    <ANNOTATION>
      <ALIGNABLE_ANNOTATION ANNOTATION_ID="a5" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts3">
        <ANNOTATION_VALUE>привет</ANNOTATION_VALUE>
      </ALIGNABLE_ANNOTATION>
    </ANNOTATION>
  </TIER>
  <TIER TIER_ID="parts" LINGUISTIC_TYPE_REF="part" PARENT_REF="phrase">
    <ANNOTATION>
      <ALIGNABLE_ANNOTATION ANNOTATION_ID="a6" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts7">
        <ANNOTATION_VALUE>при</ANNOTATION_VALUE>
      </ALIGNABLE_ANNOTATION>
    </ANNOTATION>
    <ANNOTATION>
      <ALIGNABLE_ANNOTATION ANNOTATION_ID="a7" TIME_SLOT_REF1="ts7" TIME_SLOT_REF2="ts3">
        <ANNOTATION_VALUE>вет</ANNOTATION_VALUE>
      </ALIGNABLE_ANNOTATION>
    </ANNOTATION>
  </TIER>
  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="shape" TIME_ALIGNABLE="true" CONTROLLED_VOCABULARY_REF="forms"/>
  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="note" TIME_ALIGNABLE="false" CONSTRAINTS="Symbolic_Association"/>
  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="plain" TIME_ALIGNABLE="true"/>
  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="part" TIME_ALIGNABLE="true" CONSTRAINTS="Time_Subdivision"/>
  <LANGUAGE LANG_ID="eng"/>
  <CONSTRAINT STEREOTYPE="Symbolic_Association" DESCRIPTION=""/>
  <CONSTRAINT STEREOTYPE="Time_Subdivision" DESCRIPTION=""/>
  <CONTROLLED_VOCABULARY CV_ID="forms">
    <DESCRIPTION LANG_REF="eng">Forms</DESCRIPTION>
    <CV_ENTRY_ML CVE_ID="v"><CVE_VALUE LANG_REF="eng">v</CVE_VALUE></CV_ENTRY_ML>
    <CV_ENTRY_ML CVE_ID="l"><CVE_VALUE LANG_REF="eng">l</CVE_VALUE></CV_ENTRY_ML>
    <CV_ENTRY_ML CVE_ID="cveid0"><CVE_VALUE LANG_REF="eng">open_b</CVE_VALUE></CV_ENTRY_ML>
  </CONTROLLED_VOCABULARY>
  <EXTERNAL_REF EXT_REF_ID="er1" TYPE="resource_url" VALUE="https://example.org/v"/>
</ANNOTATION_DOCUMENT>
"""


def write_corpus_eaf(directory, *replacements):
    text = CORPUS_XML
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (directory / "talk.eaf").write_text(text, "utf-8")
    return directory / "talk.eaf"


def write_simple_eaf(path, tiers, video="talk.mp4", origin_ms=0):
    """`tiers` maps a name, or (name, participant[, annotator]), to (start, end, text) triples.

    `video` is a name, or a dict of names and time origins.
    """
    slots, body = [], []
    for key, entries in tiers.items():
        name, participant, annotator, *_ = (key, "", "") if isinstance(key, str) else (*key, "")
        attributes = f'PARTICIPANT="{participant}" ANNOTATOR="{annotator}"'
        body.append(f'<TIER TIER_ID={quoteattr(name)} {attributes} LINGUISTIC_TYPE_REF="plain">')
        for start, end, text in entries:
            n = len(slots)
            slots += [f'<TIME_SLOT TIME_SLOT_ID="ts{n + k}" TIME_VALUE="{t}"/>' for k, t in enumerate((start, end))]
            body.append(
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n + 1}" TIME_SLOT_REF1="ts{n}" '
                f'TIME_SLOT_REF2="ts{n + 1}"><ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>'
                "</ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        body.append("</TIER>")
    media = "".join(
        f'<MEDIA_DESCRIPTOR MEDIA_URL={quoteattr(f"file:///gone/{name}")} MIME_TYPE="video/mp4" TIME_ORIGIN="{ms}"/>'
        for name, ms in ({video: origin_ms} if isinstance(video, str) else video).items()
    )
    head = CORPUS_XML[: CORPUS_XML.index("<LICENSE")]
    path.write_text(
        f"{head}<HEADER>{media}</HEADER><TIME_ORDER>{''.join(slots)}</TIME_ORDER>{''.join(body)}"
        '<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="plain" TIME_ALIGNABLE="true"/></ANNOTATION_DOCUMENT>',
        "utf-8",
    )
    return path


def write_glossed_eaf(path, glosses, dependents=None, video="talk.mp4", version="3.0"):
    """Write gloss tiers as `write_simple_eaf` does, and `dependents` under the first of them.

    `dependents` maps (name, stereotype) to a list of child texts for each gloss.
    """
    root = etree.parse(write_simple_eaf(path, glosses, video)).getroot()
    root.attrib.update({"FORMAT": version, "VERSION": version})
    parent_tier, time_order, numbers = root.find("TIER"), root.find("TIME_ORDER"), count(1000)
    times = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in time_order}

    def add_slot(time):
        slot = etree.SubElement(time_order, "TIME_SLOT", TIME_SLOT_ID=f"ts{next(numbers)}", TIME_VALUE=str(time))
        return slot.get("TIME_SLOT_ID")

    for (name, stereotype), values in (dependents or {}).items():
        tier = etree.Element(
            "TIER", TIER_ID=name, LINGUISTIC_TYPE_REF=stereotype, PARENT_REF=parent_tier.get("TIER_ID")
        )
        root.find("LINGUISTIC_TYPE").addprevious(tier)
        for parent, texts in zip(parent_tier.findall("*/*"), values, strict=True):
            first, last, previous = parent.get("TIME_SLOT_REF1"), parent.get("TIME_SLOT_REF2"), {}
            inner_times = np.linspace(times[first], times[last], len(texts) + 1, dtype=int)[1:-1]
            is_symbolic = stereotype.startswith("Symbolic")
            slots = [first, *(first if is_symbolic else add_slot(time) for time in inner_times), last]
            for text, (start, end) in zip(texts, pairwise(slots), strict=False):
                wrapper, child_id = etree.SubElement(tier, "ANNOTATION"), f"a{next(numbers)}"
                if is_symbolic:
                    tag, attributes = "REF_ANNOTATION", {"ANNOTATION_REF": parent.get("ANNOTATION_ID"), **previous}
                else:
                    tag, attributes = "ALIGNABLE_ANNOTATION", {"TIME_SLOT_REF1": start, "TIME_SLOT_REF2": end}
                child = etree.SubElement(wrapper, tag, attributes, ANNOTATION_ID=child_id)
                etree.SubElement(child, "ANNOTATION_VALUE").text = text
                previous = {"PREVIOUS_ANNOTATION": child_id}
    stereotypes = sorted({stereotype for _, stereotype in dependents or {}})
    for name in stereotypes:
        is_alignable = str(not name.startswith("Symbolic")).lower()
        etree.SubElement(
            root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=name, CONSTRAINTS=name, TIME_ALIGNABLE=is_alignable
        )
    for name in stereotypes:
        etree.SubElement(root, "CONSTRAINT", STEREOTYPE=name, DESCRIPTION="")
    root.getroottree().write(path, encoding="UTF-8")
    return path


def read_children(path, tier):
    """Return the texts of a dependent tier's annotations, in the file's order."""
    return [value.text or "" for value in etree.parse(path).xpath("TIER[@TIER_ID=$name]//ANNOTATION_VALUE", name=tier)]


def _assert_valid_dependents(root):
    """Check ELAN's constraints, which the schema does not express."""
    for tier in root.xpath("TIER[@PARENT_REF]"):
        linguistic_type = "LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID=$name]/@CONSTRAINTS"
        stereotype = "".join(root.xpath(linguistic_type, name=tier.get("LINGUISTIC_TYPE_REF")))
        parents = root.xpath("TIER[@TIER_ID=$name]/*/*", name=tier.get("PARENT_REF"))
        references = tier.xpath(".//@ANNOTATION_REF")
        assert set(references) <= {parent.get("ANNOTATION_ID") for parent in parents}
        if stereotype == "Symbolic_Association":
            assert len(set(references)) == len(references)
        elif stereotype == "Symbolic_Subdivision":
            last_children = {}
            for child in tier.findall("*/*"):
                assert child.get("PREVIOUS_ANNOTATION") == last_children.get(child.get("ANNOTATION_REF"))
                last_children[child.get("ANNOTATION_REF")] = child.get("ANNOTATION_ID")
        elif stereotype == "Time_Subdivision":
            starts, ends = (set(tier.xpath(f".//@TIME_SLOT_REF{number}")) for number in (1, 2))
            assert starts - ends <= {parent.get("TIME_SLOT_REF1") for parent in parents}
            assert ends - starts <= {parent.get("TIME_SLOT_REF2") for parent in parents}


def write_blank_video(path, start_seconds=0, brightness=0):
    """Write 4 seconds at 25 frames a second. The video stream starts `start_seconds` after a silent audio stream."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", format="matroska") as container:
        video = container.add_stream("mjpeg", rate=25, width=16, height=16, pix_fmt="yuvj420p")
        audio = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*audio.encode(silence), *audio.encode(None)])
        for index in range(100):
            frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), brightness, np.uint8), "rgb24")
            frame.pts = round(start_seconds * 25) + index
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
    return path


def read_with_pympi(path):
    with redirect_stdout(StringIO()):
        return pympi.Elan.Eaf(str(path), suppress_version_warning=True)


def read_tier(path, tier):
    return sorted(read_with_pympi(path).get_annotation_data_for_tier(tier))


def list_nodes(path):
    """Return every element and comment, as its ancestors, attributes and text, in the file's order."""
    tree = etree.parse(path)

    def name(node):
        return str(node.tag), *(value for key, value in sorted(node.items()) if key.endswith("_ID") or key == "NAME")

    nodes = [*tree.xpath("/comment()"), *tree.iter()]
    return [
        (*map(name, node.iterancestors()), name(node), frozenset(node.items()), None if len(node) else node.text)
        for node in nodes
        if node.tag != "ANNOTATION"
    ]


def find_lost_content(before, after, edited=None):
    """Return the nodes that `after` has lost, outside the `edited` tier. The rest must be in their old order."""
    old, new = (
        [node_record for node_record in list_nodes(path) if ("TIER", edited) not in node_record]
        for path in (before, after)
    )
    kept = set(old) & set(new)
    assert [node_record for node_record in old if node_record in kept] == [
        node_record for node_record in new if node_record in kept
    ]
    return [
        node_record
        for node_record in old
        if node_record not in kept and ("PROPERTY", "lastUsedAnnotationId") not in node_record
    ]


@cache
def _load_schema(version):
    return etree.XMLSchema(etree.parse(SAMPLES_DIRECTORY / f"EAFv{version}.xsd"))


def _convert_to_version_2_8(root):
    """Only the form of vocabularies changed after 2.7, whose schema we lack."""
    for vocabulary in root.iter("CONTROLLED_VOCABULARY"):
        assert {entry.tag for entry in vocabulary} <= {"CV_ENTRY"}
        vocabulary.attrib.pop("DESCRIPTION", None)
        vocabulary[:] = []
    assert not root.xpath("//@CVE_REF | //LANGUAGE")


def assert_valid_eaf(path, tiers=()):
    """Raises unless ELAN could read the file and save it again. `tiers` must be in order, without overlaps."""
    root = etree.parse(path).getroot()
    ids = root.xpath("//@ANNOTATION_ID | //@TIME_SLOT_ID")
    assert len(set(ids)) == len(ids)
    assert set(root.xpath("//@TIME_SLOT_REF1 | //@TIME_SLOT_REF2 | //@ANNOTATION_REF")) <= set(ids)
    for last in root.xpath("HEADER[PROPERTY/@NAME='handshape']/PROPERTY[@NAME='lastUsedAnnotationId']/text()"):
        assert int(last) >= max((int(item[1:]) for item in root.xpath("//@ANNOTATION_ID")), default=0)
    _assert_valid_dependents(root)
    eaf = read_with_pympi(path)
    for name in set(tiers) & set(eaf.tiers):
        times = [entry[:2] for entry in eaf.get_annotation_data_for_tier(name)]
        assert all(0 <= start < end for start, end in times)
        assert all(first[1] <= second[0] for first, second in pairwise(times))
        vocabulary = eaf.linguistic_types[eaf.tiers[name][2]["LINGUISTIC_TYPE_REF"]].get("CONTROLLED_VOCABULARY_REF")
        for item in root.xpath("TIER[@TIER_ID=$name]//*[@CVE_REF]", name=name):
            entry = "CONTROLLED_VOCABULARY[@CV_ID=$cv]/*[@CVE_ID=$id]/CVE_VALUE/text()"
            assert item[0].text in root.xpath(entry, cv=vocabulary, id=item.get("CVE_REF"))
    if SAMPLES_DIRECTORY.is_dir():
        for descriptor in root.iter("MEDIA_DESCRIPTOR"):  # like ELAN's own, our URLs are not escaped
            descriptor.attrib.update({key: "file:///" for key in descriptor.attrib if key.endswith("MEDIA_URL")})
        if root.get("VERSION") == "2.7":
            _convert_to_version_2_8(root)
        _load_schema("3.0" if root.get("VERSION") == "3.0" else "2.8").assertValid(root)
