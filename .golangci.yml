version: "2"

run:
  build-tags: [long]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run cmd -> provision -> bootstrap, mapfile -> internal, never back.
      # e2e/layers checks the indirect ones.
      rules:
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: saltstrap/provision, desc: internal packages are the bottom layer}
            - {pkg: saltstrap/bootstrap, desc: internal packages are the bottom layer}
            - {pkg: saltstrap/mapfile, desc: internal packages are the bottom layer}
        below-provision:
          files: ["${base-path}/bootstrap/**", "${base-path}/mapfile/**", "!$test"]
          deny:
            - {pkg: saltstrap/provision, desc: provision builds on this package}
        mapfile:
          files: ["${base-path}/mapfile/**", "!$test"]
          deny:
            - {pkg: saltstrap/bootstrap, desc: mapfile touches no host}
            - {pkg: saltstrap/internal/posixsh, desc: mapfile touches no host}
            - {pkg: saltstrap/internal/sshconn, desc: mapfile touches no host}
        product:
          files:
            - "${base-path}/cmd/**"
            - "${base-path}/provision/**"
            - "${base-path}/bootstrap/**"
            - "${base-path}/mapfile/**"
            - "!$test"
          deny:
            - {pkg: saltstrap/internal/testbed, desc: the test hosts are for tests}
        stand-in:
          files: ["${base-path}/fixtures/standin/**"]
          deny:
            - {pkg: saltstrap/, desc: the stand-in must not share the product's mistakes}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
