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
