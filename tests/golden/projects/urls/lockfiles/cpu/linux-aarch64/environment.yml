# Written by tfresolve for linux-aarch64. To change it, lock again.
name: cpu
channels:
- http://127.0.0.1:9/lab
- nodefaults
dependencies:
- python=3.10.22=0
- pip:
  - "--extra-index-url http://127.0.0.1:9/simple"
  - "--find-links http://127.0.0.1:9/simple/plugin/"
  - ipykernel==7.0
  - "lab @ http://127.0.0.1:9/files/lab-1.0-py2.py3-none-any.whl"
  - lib==2.0
  - "made @ git+http://127.0.0.1:9/made.git@b4b16d0caecf87e7ab12bb8cc3218fcafa3ec868"
  - notebook==7.0
  - pip==20.3.4
  - setuptools==44.1.1
  - tensorflow==2.10.1
  - wheel==0.37.1
