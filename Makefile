.DEFAULT_GOAL := help

# Where the pinned programs are installed.
export FLUXWAVE_TOOLS ?= $(CURDIR)/.tools
export PATH := $(FLUXWAVE_TOOLS)/bin:$(PATH)

# A binary of Flux's helm-controller. Without it, the stand-in in e2e/standin runs.
export HELM_CONTROLLER

include $(wildcard hack/*.mk)

.PHONY: help build test unit unit-plain unit-race compile-race e2e demo bench chaos fuzz lint vet

# These targets compile with the same flags, so that they share Go's cache.
COMPILING := build tools plane-tools unit unit-plain unit-race compile-race e2e demo vet lint

# The compiler, the linter and the control plane trade memory for CPU. The webhook and the watcher don't get the variable.
$(COMPILING): export GOGC ?= 400

# Nothing here uses kustomize's loader of Go plugins, which doubles the time of each link,
# nor the gRPC modules of source-controller's storage client, nor debug information.
TAGS := kustomize_disable_go_plugin_support,disable_grpc_modules
$(COMPILING): export GOFLAGS += -tags=$(TAGS) -gcflags=all=-dwarf=false -ldflags=-w

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F':.*## ' '{printf "  %-12s %s\n", $$1, $$2}'

build: ## Build bin/fluxwave
	go build -o bin/fluxwave ./cmd/fluxwave

# The scenarios spend much of their time waiting, and leave about one core to the unit tests.
test: tools build compile-race ## Run the unit tests and the end-to-end suite
	$(MAKE) --no-print-directory -j2 e2e unit-race unit-plain

# go test would vet every dependency again for each set of flags. `make vet` does it once.
GO_TEST := go test -vet=off
# The packages whose goroutines share state.
CONCURRENT := webhook watcher internal/cluster
all-but = $$(go list ./... | grep -vx $(patsubst %,-e '$(shell go list -m)/%',$1))

unit: ## Run the product's tests that need no cluster, without -race, the exhaustive tests and most of each property's cases
	$(GO_TEST) -short $(call all-but,e2e/.* hack/.*)

unit-plain:
	nice $(GO_TEST) -p 1 $(call all-but,$(CONCURRENT))

unit-race: ## Run the tests of the concurrent packages with -race
	nice $(GO_TEST) -p 1 -race $(addprefix ./,$(CONCURRENT))

# On a cold cache this takes minutes of every core, which unit-race would have to spend on one.
compile-race:
	go build -race $(addprefix ./,$(CONCURRENT))

# One control plane runs at a time. The two that wait most come first, and leave the unit tests their CPU.
E2E_PACKAGES ?= ./e2e/install ./e2e/chaos $(sort $(dir $(shell grep -rl '^//go:build e2e' ./e2e)))

e2e: tools ## Run the scenarios on a local control plane (RUN=regexp picks some)
	$(GO_TEST) -tags e2e,$(TAGS) -count=1 -timeout 25m -p 1 -parallel 15 -run '$(RUN)' $(E2E_FLAGS) $(E2E_PACKAGES)

demo: plane-tools ## Roll out examples/ on a local control plane (KEEP=1 leaves it running)
	go run ./e2e/demo $(if $(KEEP),--keep)

# fluxwave is built as for a release. With cgo, more of the program file is resident.
bench: plane-tools ## Measure against Flux alone and a script (needs HELM_CONTROLLER; RUNS=2, ONLY=regexp)
	CGO_ENABLED=0 go build -trimpath -o bin/fluxwave-static ./cmd/fluxwave
	FLUXWAVE=$(or $(FLUXWAVE),$(CURDIR)/bin/fluxwave-static) go run ./e2e/bench $(if $(RUNS),-runs $(RUNS)) $(if $(ONLY),-only '$(ONLY)')

chaos: ## Make random changes while processes are killed (CHANGES=1000 or ROUNDS=, SEED=1, KILLS=0)
	$(MAKE) e2e E2E_PACKAGES=./e2e/chaos E2E_FLAGS='-v -timeout 0' \
		CHAOS_CHANGES=$(or $(CHANGES),$(if $(ROUNDS),1,1000)) CHAOS_ROUNDS=$(or $(ROUNDS),1) CHAOS_KILLS=$(KILLS) CHAOS_SEED=$(or $(SEED),1)

fuzz: ## Fuzz the admission handler and the manifest reader (TIME=1m each)
	go test -run '^$$' -fuzz . -fuzztime $(or $(TIME),1m) ./webhook
	go test -run '^$$' -fuzz . -fuzztime $(or $(TIME),1m) ./internal/cli/repo

# The linter's cache holds absolute paths, so one that checkouts share replays the findings of another.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: export GOMEMLIMIT ?= 6GiB
lint: $(FLUXWAVE_TOOLS)/bin/golangci-lint ## Run golangci-lint on all code, tests too
	golangci-lint run ./...

vet: ## Run go vet
	go vet -tags e2e,node,$(TAGS) ./...
