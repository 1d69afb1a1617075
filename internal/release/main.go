// Release builds the archives and Debian packages of a version into dist/.
//
//	go run ./internal/release 0.1.0
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra/doc"

	"pincer/internal/cli"
)

const dist = "dist"

// files are contents by their path in an archive.
type files map[string][]byte

func main() {
	err := errors.New("give the version, as in: go run ./internal/release 0.1.0")
	if len(os.Args) == 2 && regexp.MustCompile(`^\d[\w.+~-]*$`).MatchString(os.Args[1]) {
		err = release(os.Args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(version string) error {
	tree, err := shared(version)
	if err != nil {
		return err
	}
	built := files{}
	for _, system := range []string{"linux", "darwin"} {
		for _, arch := range []string{"amd64", "arm64"} {
			if tree[program], err = compile(version, system, arch); err != nil {
				return err
			}
			name := fmt.Sprintf("pincer_%s_%s_%s", version, system, arch)
			built[name+".tar.gz"] = tarball(name+"/", tree)
			if system == "linux" {
				built[fmt.Sprintf("pincer_%s_%s.deb", version, arch)] = debian(version, arch, tree)
			}
		}
	}
	var sums bytes.Buffer
	err = os.MkdirAll(dist, 0o755)
	for _, name := range slices.Sorted(maps.Keys(built)) {
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(built[name]), name)
		err = errors.Join(err, os.WriteFile(filepath.Join(dist, name), built[name], 0o644))
	}
	fmt.Print(sums.String())
	return errors.Join(err, os.WriteFile(filepath.Join(dist, "checksums.txt"), sums.Bytes(), 0o644))
}

func compile(version, system, arch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "pincer-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -X pincer/internal/cli.version="+version, "-o", dir, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building for %s/%s: %w\n%s", system, arch, err, output)
	}
	return os.ReadFile(filepath.Join(dir, "pincer"))
}

// shared returns what every platform gets, laid out as under /usr.
func shared(version string) (files, error) {
	root := cli.Command()
	root.DisableAutoGenTag = true
	var bash, zsh, fish bytes.Buffer
	err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	tree := files{
		"share/bash-completion/completions/pincer":    bash.Bytes(),
		"share/zsh/vendor-completions/_pincer":        zsh.Bytes(),
		"share/fish/vendor_completions.d/pincer.fish": fish.Bytes(),
	}
	for _, command := range append(root.Commands(), root) {
		var page bytes.Buffer
		err = errors.Join(err, doc.GenMan(command, &doc.GenManHeader{Source: "Pincer " + version}, &page))
		name := "pincer"
		if command != root {
			name += "-" + command.Name()
		}
		tree["share/man/man1/"+name+".1"] = page.Bytes()
	}
	pages, globErr := fs.Glob(os.DirFS("."), "docs/*")
	for _, name := range append(pages, "README.md", "CHANGELOG.md", "LICENSE") {
		text, readErr := os.ReadFile(name)
		tree["share/doc/pincer/"+name], err = text, errors.Join(err, readErr)
	}
	return tree, errors.Join(err, globErr)
}
