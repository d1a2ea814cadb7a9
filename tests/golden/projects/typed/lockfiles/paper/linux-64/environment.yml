# Written by tfresolve for linux-64. To change it, lock again.
name: paper
channels:
- conda-forge
- nodefaults
dependencies:
- cudatoolkit=11.2.2=0
- cudnn=8.1.0.77=0
- numpy=1.26.4=0
- python=3.10.22=0
- tool=1.0=py_1
- pip:
  - app==1.0
  - lib==1.0
  - nvidia-cuda-nvcc-cu11==11.8.89
  - pip==20.3.4
  - plugin==1.0
  - setuptools==44.1.1
  - tensorflow==2.10.1
  - wheel==0.37.1
variables:
  LD_LIBRARY_PATH: $ORIGIN/../lib
