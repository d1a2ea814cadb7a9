# Written by tfresolve for linux-64. To change it, lock again.
name: gpu
channels:
- conda-forge
- nodefaults
dependencies:
- python=3.6.15=0
- pip:
  - pip==20.3.4
  - setuptools==44.1.1
  - tensorflow-gpu==1.4.1
  - wheel==0.37.1
