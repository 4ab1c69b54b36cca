version: "2"
run:
  build-tags: [e2e, node, kustomize_disable_go_plugin_support]
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, exhaustive, gocritic, misspell, nilerr, revive, testifylint, unconvert, usestdlibvars]
  settings:
    depguard:
      rules:
        processes:
          files: ["**/webhook/*.go", "**/watcher/*.go", "**/metrics/*.go", "**/internal/*/*.go", "**/internal/order/*/*.go"]
          deny:
            - pkg: github.com/fluxwave/fluxwave/internal/cli
              desc: it is the command line's alone, and neither process may need it
        decision:
          files: ["**/internal/order/*.go", "**/internal/order/*/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/fluxwave/fluxwave/internal/order]
    exhaustive:
      default-signifies-exhaustive: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/fluxwave/fluxwave]
issues:
  max-same-issues: 0
