package gateway

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	keyLife = 24 * time.Hour
	// sweepEvery is how many new keys pass between removals of old ones.
	sweepEvery = 4096
)

// keys makes a request with an idempotency key run once. Each key is a small
// file, because a client is most likely to repeat itself across a restart.
type keys struct {
	dir     string
	running singleflight.Group
	written atomic.Int64
}

func openKeys(dir string) (*keys, error) {
	k := &keys{dir: dir}
	k.sweep()
	return k, os.MkdirAll(dir, 0o700)
}

// once returns the answer that key already has, or else that of run. A request
// that fails has done nothing, and so leaves its key free.
func (k *keys) once(key string, request []byte, run func() ([]byte, error)) ([]byte, error) {
	file := filepath.Join(k.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	digest := fmt.Appendf(nil, "%x\n", sha256.Sum256(request))
	record, err, _ := k.running.Do(file, func() (any, error) {
		if record, err := os.ReadFile(file); err == nil {
			return record, nil
		}
		answer, err := run()
		if err != nil {
			return nil, err
		}
		record := append(bytes.Clone(digest), answer...)
		// The request has run, so reporting a failure would invite a second run.
		_ = os.WriteFile(file, record, 0o600)
		if k.written.Add(1)%sweepEvery == 0 {
			k.sweep()
		}
		return record, nil
	})
	if err != nil {
		return nil, err
	}
	answer, same := bytes.CutPrefix(record.([]byte), digest)
	if !same {
		return nil, errKeyUsed
	}
	return answer, nil
}

func (k *keys) sweep() {
	entries, _ := os.ReadDir(k.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keyLife {
			_ = os.Remove(filepath.Join(k.dir, entry.Name()))
		}
	}
}
