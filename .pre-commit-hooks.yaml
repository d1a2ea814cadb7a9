- id: tfresolve-check
  name: tfresolve check
  description: Is each lock consistent, and true to its inputs?
  entry: tfresolve check
  language: python
  # An input may have any name and include other files, so no pattern could pick them out.
  always_run: true
  pass_filenames: false
