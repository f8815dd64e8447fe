"""A picture of a recording's flagged beats: where they fall, and ECG strips of the surest."""

from datetime import timedelta
from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fedward_data.ecg.records import Recording

STRIPS, STRIP_SECONDS = 6, 10
COLOURS = {"SVEB": "#0072B2", "VEB": "#D55E00", "F": "#009E73"}
OTHER = "#AA3377"


def plot_flagged(recording: Recording, beats: pd.DataFrame) -> bytes:
    """A PNG file."""
    flagged = beats[beats["flagged"] == 1]
    duration = len(recording.signal) / recording.rate
    starts = strip_starts(flagged if len(flagged) else beats[:1], duration)
    # A "$" in the name of a record or lead is no formula.
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "font.size": 9}):
        figure = Figure((12, 2.2 + 1.5 * len(starts)), layout="constrained")
        overview, *strips = figure.subplots(1 + len(starts))
        figure.suptitle(
            f"Record {recording.name}: {len(flagged):,} of {len(beats):,} beats flagged",
            fontweight="bold",
        )
        _draw_overview(overview, flagged, duration, starts)
        for axes, start in zip(strips, starts, strict=True):
            _draw_strip(axes, recording, beats, start)
        strips[-1].set_xlabel("seconds")
        file = BytesIO()
        figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def strip_starts(beats: pd.DataFrame, duration: float) -> list[float]:
    """Strips around the highest scores of each class in turn, which do not overlap."""
    ranked = beats.sort_values(["whole_window", "score"], ascending=False, kind="stable")
    turns = np.argsort(ranked.groupby("class").cumcount().to_numpy(), kind="stable")
    waiting, starts = ranked["seconds"].to_numpy()[turns], list[float]()
    while len(waiting) and len(starts) < STRIPS:
        start = max(min(waiting[0] - STRIP_SECONDS / 2, duration - STRIP_SECONDS), 0)
        starts.append(float(start))
        waiting = waiting[np.abs(waiting - start - STRIP_SECONDS / 2) > STRIP_SECONDS]
    return sorted(starts)


def _draw_overview(axes: Axes, flagged: pd.DataFrame, duration: float, starts: list[float]) -> None:
    if duration > 7200:
        unit, size = "hours", 3600
    elif duration > 120:
        unit, size = "minutes", 60
    else:
        unit, size = "seconds", 1
    by_class = dict(list(flagged.groupby("class")["seconds"]))
    for row, (name, seconds) in enumerate(by_class.items()):
        colour = COLOURS.get(str(name), OTHER)
        axes.plot(seconds / size, np.full(len(seconds), row), "|", color=colour, markersize=14)
    for start in starts:
        axes.axvspan(start / size, (start + STRIP_SECONDS) / size, color="0.85", zorder=0)
    axes.set_yticks(range(len(by_class)), [f"{k!s} ({len(v):,})" for k, v in by_class.items()])
    axes.set(xlim=(0, duration / size), ylim=(max(len(by_class), 1) - 0.5, -0.5), xlabel=unit)
    axes.set_title("The whole recording. The grey stretches are drawn below.", loc="left")


def _draw_strip(axes: Axes, recording: Recording, beats: pd.DataFrame, start: float) -> None:
    first = round(start * recording.rate)
    leads = recording.signal[first : first + round(STRIP_SECONDS * recording.rate)]
    lead = int(np.argmax(np.isfinite(leads).mean(axis=0).round(1)))
    axes.plot((first + np.arange(len(leads))) / recording.rate, leads[:, lead], "k", linewidth=0.7)
    shown = beats[beats["seconds"].between(start, start + STRIP_SECONDS)]
    above = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "bottom"}
    for seconds, name, flagged in shown[["seconds", "class", "flagged"]].itertuples(index=False):
        if flagged:
            colour, mark = COLOURS.get(name, OTHER), "*" if "/" in name else name[0]
            axes.axvspan(seconds - 0.12, seconds + 0.12, color=colour, alpha=0.18, linewidth=0)
            axes.text(seconds, 1, mark, above, color=colour, weight="bold")
        else:
            axes.text(seconds, 1, name, above, color="0.55")
    axes.set_xlim(start, start + STRIP_SECONDS)
    axes.set_ylabel(f"{timedelta(seconds=round(start))}\n{recording.leads[lead]}, mV")
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")
