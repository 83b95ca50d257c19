"""``lfc review``: a local page on which somebody checks items, and the files that it fills.

`opening` makes a `progress.Review`, and `server` serves it. Each of its two `queues` writes one
`sheet`. All that depends on the kind of label is in `forms`, and in its widget in ``static/``.
"""
