# nginx, for the test of the manual's balancer.
channels:
  - conda-forge
dependencies:
  - nginx=1.31
