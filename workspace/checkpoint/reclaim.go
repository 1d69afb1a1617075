package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// keepToQuota drops the oldest steps, never the newest. It counts the store
// at a session's first step, and then whenever enough more has been written.
func (s *Store) keepToQuota(newest string) {
	if newest == "" || s.room.Load() > 0 {
		return
	}
	entries, _ := os.ReadDir(s.stepsDir())
	var total int64
	for _, entry := range slices.Backward(entries) {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		var drop bool
		if filepath.Ext(entry.Name()) == ".tmp" {
			drop = time.Since(info.ModTime()) > time.Hour // its writer was killed
		} else {
			total += info.Size() + blockSize
			drop = total > s.limits.quota && entry.Name() != newest+".zip"
		}
		if drop {
			os.Remove(filepath.Join(s.stepsDir(), entry.Name()))
		}
	}
	s.room.Store(s.limits.quota / 32)
}

// Sweep deletes the packs and journals that have been idle for two weeks, among
// the stores that match a pattern under root. Their steps can still be undone.
func Sweep(root, pattern string) {
	packs, _ := fs.Glob(os.DirFS(root), pattern+"/"+packName)
	journals, _ := fs.Glob(os.DirFS(root), pattern+"/"+journalsName+"/*")
	for _, name := range append(packs, journals...) {
		if info, err := os.Stat(filepath.Join(root, name)); err == nil && time.Since(info.ModTime()) > 14*24*time.Hour {
			os.Remove(filepath.Join(root, name))
		}
	}
}
