"""Find the beats in an ECG with FIR filters and a threshold, then bootstrap the heart rate's variability."""

import numpy as np
from scipy import signal

KIND = "dynamic"


def make(rng, scale=1):
    rate, seconds = 360, 300 * scale
    t = np.arange(seconds * rate) / rate
    beats = np.cumsum(rng.normal(0.8, 0.05, 2 * seconds))
    since = t - np.r_[-1, beats][np.searchsorted(beats, t)]
    ecg = np.exp(-(((since - 0.05) / 0.012) ** 2)) + 0.2 * np.sin(2 * np.pi * 0.3 * t) + rng.normal(0, 0.03, t.size)
    return ecg, rate, np.random.default_rng(rng.integers(2**32))


def find_beats(ecg, rate):
    taps = signal.firwin(61, [5, 20], pass_zero=False, fs=rate)
    energy = np.gradient(np.convolve(ecg - ecg.mean(), taps, mode="same")) ** 2
    width = int(0.1 * rate)
    envelope = np.convolve(energy, np.ones(width) / width, mode="same")
    above = envelope > 0.3 * np.percentile(envelope, 98)
    starts = np.where(np.diff(above.astype(int)) == 1)[0]
    beats = []
    for start in starts:
        peak = start + np.argmax(ecg[start : start + 2 * width])
        if not beats or peak - beats[-1] > 0.25 * rate:
            beats.append(peak)
    return np.array(beats)


def rmssd(intervals):
    return np.sqrt(np.mean(np.diff(intervals) ** 2))


def run(ecg, rate, rng):
    intervals = np.diff(find_beats(ecg, rate)) / rate
    intervals = intervals[np.abs(intervals - np.median(intervals)) < 3 * intervals.std()]
    resampled = [rmssd(rng.choice(intervals, size=len(intervals))) for _ in range(200)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return {"bpm": 60 / intervals.mean(), "rmssd": rmssd(intervals), "interval": (low, high)}
