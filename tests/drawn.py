"""Reads back what a plot drew."""


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def marks(ax, label):
    return next(artist for artist in ax.get_children() if str(artist.get_label()).startswith(label))


def curves(ax, label):
    """The vertices of each level set."""
    return [path.vertices for path in next(part for part in ax.collections if part.get_gid() == label).get_paths()]
