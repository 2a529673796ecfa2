"""The per-frame arrays of one hand that the timeline draws and searches."""

from dataclasses import dataclass

import numpy as np

from handshape.config.settings import Settings
from handshape.geometry import Side
from handshape.results.state import Status
from handshape.results.track import Track
from handshape.tracking.diagnostics import predict_coefficients

PLOTTED_COEFFICIENT_COUNT = 3
PRIOR_WINDOW = 2  # frames from which the dynamic prior predicts
MIN_CONFIDENCE = 0.5  # below this, a label is uncertain


@dataclass(frozen=True, eq=False)
class TrackSummary:
    """Boolean masks and `labels` (N,), and the leading `coefficients` (N, K) in standard deviations, for N frames.

    `label_run_starts` holds the first frame index of each run of equal labels, followed by N.
    """

    times: np.ndarray
    records: np.ndarray
    settings: Settings
    present: np.ndarray
    occluded: np.ndarray
    uncertain: np.ndarray
    labels: np.ndarray
    label_run_starts: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def from_track(cls, track: Track, side: Side) -> "TrackSummary":
        records, deviations = getattr(track, side), track.settings.affsam.standard_deviations
        present, labels = records["status"] != Status.ABSENT, records["label"]
        uncertain = present & ((labels == "") | (records["confidences"][:, 0] < MIN_CONFIDENCE))
        run_starts = np.concatenate([[0], np.flatnonzero(labels[1:] != labels[:-1]) + 1, [len(labels)]])
        coefficients = (
            records["coefficients"][:, :PLOTTED_COEFFICIENT_COUNT] / deviations[:PLOTTED_COEFFICIENT_COUNT]
        ).astype(np.float32)
        occluded = records["status"] == Status.OCCLUDED
        return cls(track.times, records, track.settings, present, occluded, uncertain, labels, run_starts, coefficients)

    def predict_coefficients(self, start: int, stop: int) -> np.ndarray:
        """Return the dynamic prior's predictions of `coefficients[start:stop]`, in standard deviations."""
        frames = slice(max(start - PRIOR_WINDOW, 0), stop)
        predictions = predict_coefficients(self.times[frames], self.records["coefficients"][frames], self.settings)
        return (predictions / self.settings.affsam.standard_deviations)[start - stop :, :PLOTTED_COEFFICIENT_COUNT]
