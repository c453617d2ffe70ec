# Hooks for https://pre-commit.com. They run the `ptx` on the PATH; see docs/lint.md.
# The `--` keeps a name that starts with `-` or `@` from being read as an option or a response file.
- id: ptx-lint
  name: ptx lint
  description: Check PTX for what ptxas refuses, and for faults that it lets through
  entry: ptx lint --force-exclude
  args: ["--"]
  language: system
  files: (?i)\.ptx$
  require_serial: true
- id: ptx-fmt
  name: ptx fmt
  description: Format PTX files in place
  entry: ptx fmt --force-exclude
  args: ["--"]
  language: system
  files: (?i)\.ptx$
  require_serial: true
