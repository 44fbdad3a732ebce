# Rust, for machines that have none or one too old for the bridge.
channels:
  - conda-forge
dependencies:
  - gcc # Cargo links build scripts with `cc`.
  - rust=1.95
