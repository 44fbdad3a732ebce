# The compiler of the browser's engine. It brings a Clang of its own.
channels:
  - conda-forge
dependencies:
  - emscripten=4.0.9
