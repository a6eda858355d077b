- id: opgen-check
  name: opgen check
  description: Fail unless the generated files are what the specs give.
  entry: opgen check
  language: python
  pass_filenames: false
  always_run: true
