"""The annotator, which adds ELAN tiers to an inspector. docs/annotator.md is its manual.

An `AnnotationSession` is one open file. The `AnnotationEditor` turns gestures into undoable changes to it. The timeline
rows, the panel and the gallery display it, and the `ProfileUpdater` enrolls its confirmed annotations as examples.
The `CorpusDock` outlives the sessions, and moves the window from file to file.
"""

from handshape_app.gui.annotator.annotator import Annotator, attach_annotator
from handshape_app.gui.annotator.autosaver import find_recoverable_files
from handshape_app.gui.annotator.corpus.dock import CorpusDock
from handshape_app.gui.annotator.opening import locate_video

__all__ = ["Annotator", "CorpusDock", "attach_annotator", "find_recoverable_files", "locate_video"]
