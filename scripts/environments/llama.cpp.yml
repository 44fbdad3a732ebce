# The reference for quantisation and perplexity. Kept apart, since it brings its own BLAS.
channels:
  - conda-forge
dependencies:
  - llama.cpp ==9222 cpu*
