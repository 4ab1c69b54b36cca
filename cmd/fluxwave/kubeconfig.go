package main

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// userConfig refuses to guess: with no kubeconfig, kubectl's loader would try localhost:8080.
func userConfig(kube *genericclioptions.ConfigFlags) (*rest.Config, error) {
	config, err := kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	raw, err := kube.ToRawKubeConfigLoader().RawConfig()
	if err == nil && config.Host == clientcmd.ClusterDefaults.Server && *kube.APIServer == "" && cmp.Or(*kube.Context, *kube.ClusterName, raw.CurrentContext) == "" {
		err = errors.New("no cluster is chosen: set KUBECONFIG, or pass --kubeconfig or --context")
	}
	return config, err
}

// userNamespace returns that of -n, or else of the context.
func userNamespace(kube *genericclioptions.ConfigFlags) (namespace string, given bool, err error) {
	namespace, given, err = kube.ToRawKubeConfigLoader().Namespace()
	if err == nil && len(validation.IsDNS1123Label(namespace)) > 0 {
		err = fmt.Errorf("%.64q is not the name of a namespace: check -n", namespace)
	}
	return namespace, given, err
}
