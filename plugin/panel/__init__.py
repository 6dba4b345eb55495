"""The App's panel. It draws stored results, and leaves all costly work to operators.

`_panel` holds the events, `_page` the frame and the widgets, and each other file some tabs.
"""

from ._panel import SampleComplexityPanel

__all__ = ["SampleComplexityPanel"]
