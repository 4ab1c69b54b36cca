package plane

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const admin, masters = "admin", "system:masters"

// issueTokens is for the administrators, who make most of the requests. The API server would verify a certificate anew for each.
func (p *Plane) issueTokens(api *envtest.APIServer) error {
	p.tokens = map[string]string{}
	var lines []byte
	for _, name := range []string{admin, "source-controller", "kustomize-controller", "helm-controller"} {
		p.tokens[name] = rand.Text()
		lines = fmt.Appendf(lines, "%s,%s,,%s\n", p.tokens[name], name, masters)
	}
	path := filepath.Join(p.Dir, "tokens.csv")
	api.Configure().Set("token-auth-file", path)
	return os.WriteFile(path, lines, 0o600)
}

// KubeconfigFor writes a kubeconfig for a user and returns its path.
func (p *Plane) KubeconfigFor(name string, groups ...string) (string, error) {
	config, err := p.credentials(name, groups)
	if err != nil {
		return "", err
	}
	// A colon would split KUBECONFIG.
	path := filepath.Join(p.Dir, strings.ReplaceAll(name, ":", "-")+".kubeconfig")
	return path, os.WriteFile(path, config, 0o600)
}

func (p *Plane) credentials(name string, groups []string) ([]byte, error) {
	if p.existing != nil {
		return p.existing.impersonate(name, groups)
	}
	if token, ok := p.tokens[name]; ok {
		cluster := clientcmdapi.Cluster{Server: p.Config.Host, CertificateAuthorityData: p.Config.CAData}
		return clientcmd.Write(kubeconfigOf(cluster, clientcmdapi.AuthInfo{Token: token}))
	}
	user, err := p.env.AddUser(envtest.User{Name: name, Groups: groups}, nil)
	if err != nil {
		return nil, err
	}
	return user.KubeConfig()
}

func kubeconfigOf(cluster clientcmdapi.Cluster, user clientcmdapi.AuthInfo) clientcmdapi.Config {
	const name = "plane"
	return clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: &cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: &user},
	}
}
