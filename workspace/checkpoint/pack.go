package checkpoint

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// headerSize covers the offset, length and checksum of the newest index.
const headerSize = 24

// pack is a file of contents and indexes that only grows, so processes can
// share it and a kill can only waste its tail. It is emptied by unlinking it,
// which leaves it whole for whoever still has it open.
type pack struct {
	file *os.File

	mu      sync.Mutex
	offsets map[[sha256.Size]byte]int64
}

func openPack(path string) (*pack, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &pack{file: f, offsets: map[[sha256.Size]byte]int64{}}, nil
}

func (p *pack) close() {
	if p != nil {
		p.file.Close()
	}
}

// isAt reports whether the pack still has its name, which another process may take away.
func (p *pack) isAt(path string) bool {
	named, err := os.Stat(path)
	open, _ := p.file.Stat()
	return err == nil && os.SameFile(named, open)
}

func (p *pack) size() int64 {
	info, err := p.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (p *pack) find(hash [sha256.Size]byte) (offset int64, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset, found = p.offsets[hash]
	return offset, found
}

// add appends data, in which contents start at the given offsets, and returns
// where it went.
func (p *pack) add(data []byte, contents map[[sha256.Size]byte]int64) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := unix.Flock(int(p.file.Fd()), unix.LOCK_EX); err != nil {
		return 0, err
	}
	defer unix.Flock(int(p.file.Fd()), unix.LOCK_UN) //nolint:errcheck // closing the file unlocks it too
	info, err := p.file.Stat()
	if err != nil {
		return 0, err
	}
	start := max(info.Size(), headerSize)
	if _, err := p.file.WriteAt(data, start); err != nil {
		return 0, err
	}
	for hash, offset := range contents {
		p.offsets[hash] = start + offset
	}
	return start, nil
}

func (p *pack) read(offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := p.file.ReadAt(data, offset)
	return data, err
}

// index is a snapshot's tree as saved in a pack, with the header that leads to it.
type index struct {
	tree   *node
	header [headerSize]byte
}

// saveIndex leaves a snapshot for later sessions to start from.
func (p *pack) saveIndex(tree *node) (index, error) {
	saved, data := index{tree: tree}, encodeNode(nil, tree, nil)
	offset, err := p.add(data, nil)
	if err != nil {
		return saved, err
	}
	binary.LittleEndian.PutUint64(saved.header[0:], uint64(offset))
	binary.LittleEndian.PutUint64(saved.header[8:], uint64(len(data)))
	binary.LittleEndian.PutUint64(saved.header[16:], uint64(crc32.ChecksumIEEE(data)))
	_, err = p.file.WriteAt(saved.header[:], 0)
	return saved, err
}

// newestIndex has no tree if the pack has no sound one.
func (p *pack) newestIndex() index {
	header, _ := p.read(0, headerSize) // what is missing reads as zeros, which lead nowhere
	return p.loadIndex([headerSize]byte(header))
}

func (p *pack) loadIndex(header [headerSize]byte) index {
	offset, length := binary.LittleEndian.Uint64(header[0:]), binary.LittleEndian.Uint64(header[8:])
	if length > uint64(p.size()) {
		return index{}
	}
	data, err := p.read(int64(offset), int64(length))
	if err != nil || uint64(crc32.ChecksumIEEE(data)) != binary.LittleEndian.Uint64(header[16:]) {
		return index{}
	}
	tree := decodeIndex(data, nil)
	if tree != nil {
		tree.each(".", func(_ string, n *node) {
			if n.offset != 0 {
				p.offsets[n.hash] = n.offset
			}
		})
	}
	return index{tree, header}
}
