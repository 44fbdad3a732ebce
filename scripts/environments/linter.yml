# clang-tidy 22 skips system headers, which makes it three times as quick as the toolchain's.
channels:
  - conda-forge
dependencies:
  - clang=22.1
  - clang-tools=22.1
