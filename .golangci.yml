version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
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
  exclusions:
    rules:
      # These two linters keep the pure packages pure, and apply nowhere else.
      - linters: [depguard, forbidigo]
        path-except: ^(semverx|skew|route|channel|predicates|migrate|rollout|workflow|preflight|kube/internal/(podstate|rollstate|setrules|workloads|managedfields|losses|fields|refuse))/[^/]*$
      - linters: [depguard, forbidigo]
        path: _test\.go$
  settings:
    depguard:
      rules:
        pure:
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: a pure package has no client and no log}
            - {pkg: k8s.io/client-go, desc: a pure package has no client}
            - {pkg: net/http, desc: a pure package has no client}
            - {pkg: github.com/upgradekit/upgradekit/kube/internal/apiclient, desc: imports point down}
            - {pkg: k8s.io/utils/clock, desc: a pure package is told the time}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^(time|v1)\.(Now|NowMicro|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: a pure package is told the time}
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
