package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"
	"time"
)

const program = "bin/pincer"

// tarball packs files under a prefix, owned by root. Writing to memory cannot fail.
func tarball(prefix string, tree files) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	made := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		path := prefix + name
		for i := range len(path) {
			if folder := path[:i+1]; path[i] == '/' && !made[folder] {
				made[folder] = true
				_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: folder, Mode: 0o755, ModTime: time.Now(), Format: tar.FormatGNU})
			}
		}
		header := &tar.Header{Name: path, Mode: 0o644, Size: int64(len(tree[name])), ModTime: time.Now(), Format: tar.FormatGNU}
		if name == program {
			header.Mode = 0o755
		}
		_ = archive.WriteHeader(header)
		_, _ = archive.Write(tree[name])
	}
	archive.Close()
	zipped.Close()
	return packed.Bytes()
}

// debian makes a package as deb(5) describes it, so that any system can build one.
func debian(version, arch string, tree files) []byte {
	size := 0
	for _, content := range tree {
		size += len(content)
	}
	control := fmt.Sprintf("Package: pincer\nVersion: %s\nArchitecture: %s\nMaintainer: The Pincer maintainers\n"+
		"Installed-Size: %d\nSection: devel\nPriority: optional\nRecommends: git\nSuggests: chromium\n"+
		"Description: terminal coding assistant\n See every step, approve exactly what changes, take anything back, on any model.\n",
		version, arch, size/1024)
	deb := bytes.NewBufferString("!<arch>\n")
	add := func(name string, content []byte) {
		fmt.Fprintf(deb, "%-16s%-12d%-6d%-6d%-8s%-10d`\n", name, time.Now().Unix(), 0, 0, "100644", len(content))
		deb.Write(content)
		if len(content)%2 == 1 {
			deb.WriteByte('\n')
		}
	}
	add("debian-binary", []byte("2.0\n"))
	add("control.tar.gz", tarball("./", files{"control": []byte(control)}))
	add("data.tar.gz", tarball("./usr/", tree))
	return deb.Bytes()
}
