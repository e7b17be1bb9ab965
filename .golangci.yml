version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      # Examples print to a terminal or a buffer.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # A table row should report all of its failed expectations.
      disable: [require-error]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/upgradekit/upgradekit]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
