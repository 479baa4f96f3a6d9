version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nolintlint, predeclared, revive, unconvert, unparam, usestdlibvars, wastedassign]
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
        - (*github.com/robotsieve/robotsieve/internal/storage.stream).Close
        - (*github.com/robotsieve/robotsieve/robotsindex.Index).Close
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
      dot-import-whitelist: [github.com/robotsieve/robotsieve/internal/testkit]
    # Imports run one way: see docs/architecture.md.
    depguard:
      rules:
        sources:
          files: ["**/sources/**", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
        sinks:
          files: ["**/sinks/**", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/sources
        audit:
          files: ["**/audit/**", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/sources
            - pkg: github.com/robotsieve/robotsieve/sinks
        policy:
          files: ["**/policy/**", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/sources
            - pkg: github.com/robotsieve/robotsieve/sinks
            - pkg: github.com/robotsieve/robotsieve/audit
        robotsindex:
          files: ["**/robotsindex/**", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/sources
            - pkg: github.com/robotsieve/robotsieve/sinks
            - pkg: github.com/robotsieve/robotsieve/audit
            - pkg: github.com/robotsieve/robotsieve/policy
        robotstxt:
          files: ["**/robotstxt/**", "!$test"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
            - pkg: github.com/robotsieve/robotsieve/sources
            - pkg: github.com/robotsieve/robotsieve/sinks
            - pkg: github.com/robotsieve/robotsieve/audit
            - pkg: github.com/robotsieve/robotsieve/policy
            - pkg: github.com/robotsieve/robotsieve/robotsindex
        internal:
          files: ["**/internal/**", "!$test", "!**/internal/synth/**"]
          deny:
            - pkg: github.com/robotsieve/robotsieve/pipeline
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
