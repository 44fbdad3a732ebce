"""The examples in the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]


def examples(page, language):
    """The code of a page's blocks in that language, in order."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
