# Written by tfresolve for win-64. To change it, lock again.
name: study
channels:
- conda-forge
- nodefaults
dependencies:
- python=3.10.22=0
- winonly=1.0=0
- pip:
  - app==1.0
  - lib==1.0
  - pip==20.3.4
  - setuptools==44.1.1
  - tensorflow==2.10.1
  - wheel==0.37.1
variables:
  GREETING: "grüß dich"
