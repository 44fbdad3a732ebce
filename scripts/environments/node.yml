# Node.js, for the test of the server with OpenAI's JavaScript client.
channels:
  - conda-forge
dependencies:
  - nodejs=24
