version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocognit
    - lll
    - misspell
    - nestif
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    rules:
      # The end of a file is a bare io.EOF. An error that wraps one is a failure.
      - linters: [errorlint]
        source: 'io\.EOF'
  settings:
    errcheck:
      # Deferred clean-up of what was only read, or is only scratch.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (net.Listener).Close
        - os.RemoveAll
        - (*github.com/robotsieve/robotsieve/storage.stream).Close
        - (*github.com/robotsieve/robotsieve/robotsindex.Index).Close
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 22
    lll:
      line-length: 120
      tab-width: 4
    nestif:
      min-complexity: 4
    misspell:
      ignore-rules: [dissallow, dissalow, disalow]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-strings
        - name: unused-parameter
        - name: var-naming
        - name: file-length-limit
          arguments: [{max: 500}]
    staticcheck:
      dot-import-whitelist: [github.com/robotsieve/robotsieve/internal/testutil]
    # Imports run one way: see docs/architecture.md.
    depguard:
      rules:
        commands:
          files: ["**/internal/{verify,combine,diff,site,apply,decide,export,fetch,rundir,flow,counts}/**", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
        sources:
          files: ["**/sources/*.go", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/internal/rundir
            - pkg: github.com/robotsieve/robotsieve/internal/flow
            - pkg: github.com/robotsieve/robotsieve/internal/counts
            - pkg: github.com/robotsieve/robotsieve/sinks
            - pkg: github.com/robotsieve/robotsieve/audit
            - pkg: github.com/robotsieve/robotsieve/policy
        sinks:
          files: ["**/sinks/*.go", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/internal/rundir
            - pkg: github.com/robotsieve/robotsieve/internal/flow
            - pkg: github.com/robotsieve/robotsieve/internal/counts
            - pkg: github.com/robotsieve/robotsieve/sources
            - pkg: github.com/robotsieve/robotsieve/audit
        audit:
          files: ["**/audit/*.go", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/internal/rundir
            - pkg: github.com/robotsieve/robotsieve/internal/flow
            - pkg: github.com/robotsieve/robotsieve/internal/counts
            - pkg: github.com/robotsieve/robotsieve/sources
            - pkg: github.com/robotsieve/robotsieve/sinks
        deciding:
          files: ["**/internal/{origincache,batch}/*.go", "**/{policy,robotsindex,robotstxt}/*.go", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/internal/rundir
            - pkg: github.com/robotsieve/robotsieve/internal/flow
            - pkg: github.com/robotsieve/robotsieve/internal/counts
            - pkg: github.com/robotsieve/robotsieve/sources
            - pkg: github.com/robotsieve/robotsieve/sinks
            - pkg: github.com/robotsieve/robotsieve/audit
        policy:
          files: ["**/policy/*.go", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/internal/origincache
            - pkg: github.com/robotsieve/robotsieve/internal/batch
            - pkg: github.com/robotsieve/robotsieve/internal/buffers
            - pkg: unsafe
        files:
          files: ["**/internal/{dataset,format}/**", "**/storage/*.go", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/internal/rundir
            - pkg: github.com/robotsieve/robotsieve/internal/flow
            - pkg: github.com/robotsieve/robotsieve/internal/counts
            - pkg: github.com/robotsieve/robotsieve/sources
            - pkg: github.com/robotsieve/robotsieve/sinks
            - pkg: github.com/robotsieve/robotsieve/audit
            - pkg: github.com/robotsieve/robotsieve/policy
            - pkg: github.com/robotsieve/robotsieve/robotsindex
            - pkg: github.com/robotsieve/robotsieve/robotstxt
formatters:
  enable: [goimports]
  settings:
    goimports:
      local-prefixes: [github.com/robotsieve]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
