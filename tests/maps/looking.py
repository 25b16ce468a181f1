"""What a reader sees on a matplotlib map."""

import numpy as np
from matplotlib.text import Text


def texts_of(ax):
    return [text.get_text() for text in ax.figure.findobj(Text)]


def color_at(ax, lat, lon):
    ax.figure.canvas.draw()
    x, y = ax.transData.transform((lon, lat)).round().astype(int)
    return np.asarray(ax.figure.canvas.buffer_rgba())[-y, x, :3] / 255
