# Written by tfresolve for win-64. To change it, lock again.
name: tf10-gpu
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
  - cycler==0.10.0
  - kiwisolver==1.1.0
  - matplotlib==3.0.3
  - numpy==1.16.6
  - pip==20.3.4
  - protobuf==3.19.6
  - pyparsing==2.4.7
  - python-dateutil==3.0.0
  - scipy==1.4.1
  - setuptools==44.0.0
  - six==1.17.0
  - tensorflow-gpu==1.0.1
  - tzdata==2026.6
  - wheel==0.37.1
