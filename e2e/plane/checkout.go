package plane

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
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
