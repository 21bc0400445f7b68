- id: prompted-agent-check
  name: prompted-agent check
  description: Names every mistake in the prompt folders. Set args to your own folders and flags.
  language: python
  entry: prompted-agent check
  args: [prompts]
  # An edit to one layer can break a folder that extends it, so every folder is checked.
  pass_filenames: false
  always_run: true
