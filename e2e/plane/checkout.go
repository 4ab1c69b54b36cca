package plane

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// DocBlock returns the first block of code under a heading of a page in docs.
func DocBlock(page, heading string) (string, error) {
	doc, err := os.ReadFile(filepath.Join(Root(), "docs", page))
	if err != nil {
		return "", err
	}
	_, section, _ := strings.Cut(string(doc), "# "+heading+"\n")
	block := regexp.MustCompile("(?s)```[a-z]+\n(.*?)```").FindStringSubmatch(section)
	if block == nil {
		return "", fmt.Errorf("docs/%s has no code under %q", page, heading)
	}
	return block[1], nil
}

// ChartFiles returns manifests/chart by path, as a Git repository has it.
func ChartFiles() (map[string][]byte, error) {
	files, checkout := map[string][]byte{}, os.DirFS(Root())
	return files, fs.WalkDir(checkout, "manifests/chart", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = fs.ReadFile(checkout, path)
		}
		return err
	})
}

// Traces lists every object of any kind that is named for fluxwave or lies in
// its namespace. Events expire by themselves.
func (p *Plane) Traces(ctx context.Context) (found []string, err error) {
	lists, err := discovery.NewDiscoveryClientForConfigOrDie(p.Config).ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if !slices.Contains(resource.Verbs, "watch") || slices.Contains([]string{"Event", "Namespace", "Node", "CSINode"}, resource.Kind) {
				continue
			}
			objects := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: list.GroupVersion, Kind: resource.Kind + "List"}}
			if err := p.Client.List(ctx, objects); err != nil {
				return nil, err
			}
			for _, object := range objects.Items {
				if object.Namespace == Namespace || strings.Contains(object.Name, "fluxwave") && object.Namespace != "kube-node-lease" {
					found = append(found, resource.Kind+" "+object.Name)
				}
			}
		}
	}
	return found, nil
}
