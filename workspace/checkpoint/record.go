package checkpoint

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pincer/agent/event"
)

const (
	recordFormat = 1
	manifestName = "step.json"
	blockSize    = 4096
	// New contents are kept only to be shown, up to these sizes for a file and a step.
	maxShown     = 1 << 20
	maxShownStep = 16 << 20
)

// record is the manifest of a step's zip file, whose other members are
// contents named by their hashes.
type record struct {
	Format    int      `json:"format"`
	Changes   []change `json:"changes"`
	Uncovered []string `json:"uncovered,omitempty"`
	// Unwatched are folders in which the step may have changed things unseen.
	Unwatched []string `json:"unwatched,omitempty"`
	// A journal has the time of its step's start, and for a command the snapshot.
	Began time.Time `json:"began,omitzero"`
	Tree  []byte    `json:"tree,omitempty"`
}

func (r *record) checkpoint(id string) event.Checkpoint {
	paths := principals(r.Changes)
	return event.Checkpoint{ID: id, Paths: paths[:min(len(paths), maxNamed)], Count: len(paths), Uncovered: r.Uncovered}
}

func (s *Store) stepFile(id string) string { return filepath.Join(s.stepsDir(), id+".zip") }

// save stores a record, unless it has no changes. Those whose old content
// cannot be had are taken out of it and returned as lost.
func (s *Store) save(rec *record, durable bool) (id string, lost []miss, err error) {
	if len(rec.Changes) == 0 {
		return "", nil, nil
	}
	if err := s.makeDirs(); err != nil {
		return "", nil, err
	}
	f, err := os.CreateTemp(s.stepsDir(), "*.tmp")
	if err != nil {
		return "", nil, fmt.Errorf("cannot keep a checkpoint: %w", err)
	}
	lost, err = writeRecord(f, rec)
	if err == nil && durable {
		err = f.Sync()
	}
	written, _ := f.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, f.Close()); err == nil {
		id = fmt.Sprintf("%016x-%s", time.Now().UnixNano(), strings.ToLower(rand.Text()[:8]))
		err = os.Rename(f.Name(), s.stepFile(id))
	}
	if err != nil {
		os.Remove(f.Name())
		return "", lost, fmt.Errorf("cannot keep a checkpoint: %w", err)
	}
	s.room.Add(-written - blockSize)
	return id, lost, nil
}

func writeRecord(out io.Writer, rec *record) (lost []miss, err error) {
	archive := zip.NewWriter(out)
	stored := map[string]bool{"": true}
	var failed error
	store := func(st state) error {
		if stored[st.Hash] || failed != nil {
			return nil
		}
		data, err := st.content()
		if err == nil {
			stored[st.Hash], failed = true, writeMember(archive, st.Hash, data)
		}
		return err
	}
	var shown int64
	rec.Changes = slices.DeleteFunc(rec.Changes, func(c change) bool {
		if c.Before.sameContent(c.After) {
			return false
		}
		if err := store(c.Before); err != nil {
			lost = append(lost, miss{c.path(), "no backup: " + err.Error()})
			return true
		}
		if c.After.Size <= maxShown && shown < maxShownStep && store(c.After) == nil {
			shown += c.After.Size
		}
		return false
	})
	rec.Format, rec.Uncovered = recordFormat, append(rec.Uncovered, clip(describe(lost))...)
	manifest, err := json.Marshal(rec)
	return lost, cmp.Or(failed, err, writeMember(archive, manifestName, manifest), archive.Close())
}

func writeMember(archive *zip.Writer, name string, data []byte) error {
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// readRecord reads a step's file, and adds its members to those known.
func readRecord(path string, known contents) (*record, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	for _, member := range archive.File {
		offset, err := member.DataOffset()
		if err != nil {
			return nil, err
		}
		known[member.Name] = extent{path, offset, int64(member.UncompressedSize64)}
	}
	manifest, err := fs.ReadFile(archive, manifestName)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged", manifestName)
	}
	var rec record
	err = json.Unmarshal(manifest, &rec)
	if rec.Format > recordFormat {
		return nil, errors.New("a newer version of Pincer wrote it")
	}
	for i := range rec.Changes {
		c := &rec.Changes[i]
		if !filepath.IsLocal(c.path()) || filepath.Clean(c.path()) != c.path() || underGit(c.path()) {
			return nil, fmt.Errorf("it names the path %q", c.Path)
		}
		c.Before.read, c.After.read = known.reader(c.Before.Hash), known.reader(c.After.Hash)
	}
	return &rec, err
}

// contents finds members by their hashes. As they are not compressed, a
// history of any length reads them without keeping its archives open.
type contents map[string]extent

type extent struct {
	file         string
	offset, size int64
}

func (c contents) reader(hash string) func() ([]byte, error) {
	return func() ([]byte, error) {
		at, known := c[hash]
		if !known {
			return nil, fs.ErrNotExist
		}
		f, err := os.Open(at.file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		var data bytes.Buffer
		data.Grow(int(min(uint64(at.size), maxShown)) + bytes.MinRead) // a damaged size could be anything
		_, err = data.ReadFrom(io.NewSectionReader(f, at.offset, at.size))
		return data.Bytes(), err
	}
}
