"""Streams a model's answer: python generate.py MODEL PROMPT"""

import sys

import weft

model = weft.load(sys.argv[1])
for text in model.stream(sys.argv[2], max_tokens=32, temperature=0):
    print(text, end="", flush=True)
print()
