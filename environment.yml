# The C++ toolchain, the libraries and the software Vulkan driver. scripts/setup.sh installs them.
channels:
  - conda-forge
dependencies:
  - clangxx=21.1
  - clang-tools=21.1
  - lld=21.1
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - patchelf=0.19
  - pkg-config=0.29
  - fmt=12.2
  - nlohmann_json=3.12
  - cli11=2.7
  - gtest=1.17
  - gmock=1.17
  - libcurl=8.23
  - openssl=3.6
  - cpp-httplib=0.43
  - miniz=3.1
  - libedit=3.1
  - indicators=2.3
  - libsentencepiece=0.2
  - icu=78
  - libxml2-devel=2.15
  - mesa-lavapipe=26.2
  - libvulkan-loader=1.4
