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

// saveIndex leaves a snapshot for later sessions to start from.
func (p *pack) saveIndex(tree *node) error {
	index := encodeNode(nil, tree)
	offset, err := p.add(index, nil)
	if err != nil {
		return err
	}
	header := binary.LittleEndian.AppendUint64(nil, uint64(offset))
	header = binary.LittleEndian.AppendUint64(header, uint64(len(index)))
	header = binary.LittleEndian.AppendUint64(header, uint64(crc32.ChecksumIEEE(index)))
	_, err = p.file.WriteAt(header, 0)
	return err
}

// loadIndex returns the saved snapshot, or nil if there is no sound one.
func (p *pack) loadIndex() *node {
	header, err := p.read(0, headerSize)
	if err != nil {
		return nil
	}
	offset, length := binary.LittleEndian.Uint64(header), binary.LittleEndian.Uint64(header[8:])
	if length > uint64(p.size()) {
		return nil
	}
	index, err := p.read(int64(offset), int64(length))
	if err != nil || uint64(crc32.ChecksumIEEE(index)) != binary.LittleEndian.Uint64(header[16:]) {
		return nil
	}
	tree := decodeIndex(index)
	if tree != nil {
		tree.each(".", func(_ string, n *node) {
			if n.offset != 0 {
				p.offsets[n.hash] = n.offset
			}
		})
	}
	return tree
}
