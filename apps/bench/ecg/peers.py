"""Other beat detectors, with their default settings."""

import neurokit2
import numpy as np
import sleepecg
from wfdb.processing import xqrs_detect

from .conditions import Detector


def detect_with_neurokit(signal: np.ndarray, rate: int) -> np.ndarray:
    return neurokit2.ecg_peaks(neurokit2.ecg_clean(signal, rate), rate)[1]["ECG_R_Peaks"]


PEERS: dict[str, Detector] = {
    "sleepecg": sleepecg.detect_heartbeats,
    "NeuroKit2": detect_with_neurokit,
    "XQRS": lambda signal, rate: xqrs_detect(signal, rate, verbose=False),
}
