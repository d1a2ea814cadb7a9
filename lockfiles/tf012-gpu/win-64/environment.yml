# Written by tfresolve for win-64. To change it, lock again.
name: tf012-gpu
channels:
- conda-forge
- nodefaults
dependencies:
- python=3.5.3=3
- ucrt=10.0.26100.0=h57928b3_0
- vc=14.3=h41ae7f8_36
- vc14_runtime=14.44.35208=h818238b_34
- vcomp14=14.44.35208=h818238b_34
- vs2015_runtime=14.44.35208=h38c0c73_34
- pip:
  - numpy==1.16.6
  - pip==20.3.4
  - protobuf==3.19.6
  - setuptools==44.0.0
  - six==1.17.0
  - tensorflow-gpu==0.12.1
  - wheel==0.37.1
