# What ./dev installs into .env/ where apt cannot supply the tools.
name: tilec
channels:
  - conda-forge
dependencies:
  - antlr=4.13.1
  - antlr-cpp-runtime=4.13.1
  - ccache=4.14
  - clang-format=14.0.6
  - clang-tools=14.0.6
  - cli11=2.7.2
  - cmake=4.4.4
  - doctest=2.5.2
  - fmt=9.1.0
  - gxx=12.4.0
  - ninja=1.13.2
  - nlohmann_json=3.12.0
