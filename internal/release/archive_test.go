package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"pincer/internal/testkit"
)

func TestDpkgUnpacksThePackage(t *testing.T) {
	dpkg := testkit.Need(t, "dpkg-deb")
	t.Chdir("../..")
	tree, err := shared("1.2.3")
	if err != nil {
		t.Fatal(err)
	}
	tree[program] = []byte("#!/bin/sh\necho unpacked\n")
	dir := t.TempDir()
	deb := filepath.Join(dir, "pincer.deb")
	if err := os.WriteFile(deb, debian("1.2.3", "arm64", tree), 0o644); err != nil {
		t.Fatal(err)
	}
	const script = `"$0" -f pincer.deb Version && "$0" -x pincer.deb root && root/usr/bin/pincer && grep -c max-steps root/usr/share/man/man1/pincer.1`
	cmd := exec.Command("sh", "-c", script, dpkg)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil || string(output) != "1.2.3\nunpacked\n1\n" {
		t.Errorf("%v: %s", err, output)
	}
}
