# The programs of the local control plane. Those that can be built from a Go
# module are pinned in e2e/tools; the others in hack/install-tool.sh.

TOOLS_BIN := $(FLUXWAVE_TOOLS)/bin

.PHONY: tools plane-tools
tools: plane-tools $(TOOLS_BIN)/notification-controller ## Install the programs that the scenarios need

plane-tools: $(FLUXWAVE_TOOLS)/crds/helm-controller.yaml
plane-tools: $(addprefix $(TOOLS_BIN)/,kube-apiserver kubectl flux etcd source-controller kustomize-controller)

$(addprefix $(TOOLS_BIN)/,kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy kubectl flux helm kustomize golangci-lint actionlint):
	hack/install-tool.sh $(@F) $(FLUXWAVE_TOOLS)

$(TOOLS_BIN)/etcd:
	go -C e2e/tools/etcd build -o $@ go.etcd.io/etcd/server/v3

$(TOOLS_BIN)/%-controller:
	@echo "Building Flux's $(@F). The first time, this takes a few minutes."
	@mkdir -p $(FLUXWAVE_TOOLS)/crds
	go -C e2e/tools/flux build -o $@.new github.com/fluxcd/$(@F)
	cat "$$(go -C e2e/tools/flux list -f '{{.Dir}}' github.com/fluxcd/$(@F))"/config/crd/bases/*.yaml > $(FLUXWAVE_TOOLS)/crds/$(@F).yaml
	mv $@.new $@

$(FLUXWAVE_TOOLS)/crds/helm-controller.yaml: $(TOOLS_BIN)/flux
	@mkdir -p $(@D)
	$< install --export --components=helm-controller > $@.new
	mv $@.new $@
