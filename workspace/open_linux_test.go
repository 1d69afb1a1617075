package workspace

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"pincer/internal/testkit"
)

func TestOldKernelsFollowNoLinkEither(t *testing.T) {
	w, outside := fixture(t)
	testkit.Check(os.Symlink(outside, w.Dir()+"/link"))
	for path, opens := range map[string]bool{"/": true, outside + "/deep": true, w.Dir() + "/link": false, w.Dir() + "/link/deep": false} {
		fd, err := openByParts(path, unix.O_RDONLY)
		if unix.Close(fd); (err == nil) != opens {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestADraftHasNoNameUntilItIsWhole(t *testing.T) {
	folder := t.TempDir()
	dir, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	testkit.Check(err)
	defer unix.Close(dir)
	fd, _, err := openUnnamed(dir, "", 0o600)
	if err != nil {
		t.Skipf("this file system has no O_TMPFILE: %v", err)
	}
	unix.Close(fd)
	name, err := writeDraft(dir, []byte("whole"), 0o600, func(int) {
		if entries, _ := os.ReadDir(folder); len(entries) > 0 {
			t.Errorf("a kill now would leave %v", entries)
		}
	})
	if data, _ := os.ReadFile(folder + "/" + name); err != nil || string(data) != "whole" {
		t.Errorf("the draft holds %q: %v", data, err)
	}
}
