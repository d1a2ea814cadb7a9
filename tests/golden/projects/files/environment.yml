name: study
dependencies:
  - python=3.10
  - winonly  # [win]
variables:
  GREETING: grüß dich
