# Rust, for machines that have none or one too old for the bridge.
channels:
  - conda-forge
dependencies:
  - rust=1.95
