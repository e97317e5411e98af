version: "2"
linters:
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [depguard, unparam]
  settings:
    staticcheck:
      # Errors are sentences for the user, and some end in a full stop.
      checks: [all, -ST1005, -ST1000, -ST1003]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: indent-error-flow
        - name: superfluous-else
        - name: unused-parameter
        - name: var-declaration
        - name: receiver-naming
