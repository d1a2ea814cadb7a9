# Written by tfresolve for linux-64. To change it, lock again.
name: cpu
channels:
- conda-forge
- nodefaults
dependencies:
- python=3.10.22=0
- pip:
  - app==1.0
  - lib==2.0
  - native==1.0
  - numpy==2.2.0
  - oops==1.1
  - pip==20.3.4
  - setuptools==44.1.1
  - tensorflow==2.10.1
  - wheel==0.37.1
