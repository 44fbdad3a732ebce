"""Benchmarks of weft beside llama.cpp."""
