"""English text for prompts, tokenizer training and perplexity: the language reference that ships with Python."""

import functools
from pydoc_data.topics import topics


@functools.cache
def english_text():
    prose = (" ".join(paragraph.split()) for name in sorted(topics) for paragraph in topics[name].split("\n\n"))
    return "\n".join(dict.fromkeys(paragraph for paragraph in prose if len(paragraph) > 200 and paragraph[-1] == "."))
