package node

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/node/network"
	"github.com/sandlot/sandlot/internal/node/runtime"
)

const (
	maxMemoryHeader = 16 << 20
	maxMemoryFiles  = 16
)

// heldMemory is saved processes, with what they count on outside their box's disk.
type heldMemory struct {
	*runtime.Memory
	memoryHeader
}

// memoryHeader begins an export, after its length in four bytes. The files follow. Its fields only grow.
type memoryHeader struct {
	SavedBy    string  `json:"format"`
	FileSizes  []int64 `json:"sizes"`
	Supply     string  `json:"supply"` // has the guest's program, which is mapped
	Names      []byte  `json:"names"`  // the addresses that the processes have looked up
	ImageStamp string  `json:"imageStamp,omitempty"`
}

func (n *Node) roomForMemory(bytes int64) error {
	if free := meminfo("MemAvailable") - n.host.reserve/2; bytes > free {
		return noRoom(fmt.Sprintf("a copy of the box's processes takes %d MB, and the host has %d free", bytes>>20, max(free, 0)>>20))
	}
	return nil
}

// HoldMemory implements nodeproto.Memories.
func (n *Node) HoldMemory(_ context.Context, boxID, name, snapshot string) (err error) {
	b, err := n.find(boxID)
	if err != nil {
		return err
	}
	n.copying.Lock() // each copy is admitted on the memory that the others have left
	defer n.copying.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	saver, ok := b.instance.(runtime.Saver)
	if b.instance == nil {
		return errDown
	} else if !ok {
		return api.Errorf(api.Unsupported, "the runtime %s cannot save a box's processes; use a box whose runtime is %s", b.Spec.Runtime, api.GVisor)
	}
	if err := n.roomForMemory(saver.SavedSize()); err != nil {
		return err
	}
	memory, err := n.saveInPause(b, saver, snapshot)
	if b.Spec.State == api.Frozen {
		err = errors.Join(err, b.instance.Freeze())
	} else {
		err = errors.Join(err, saver.Resume())
	}
	if err == nil {
		n.memories.Store(name, &heldMemory{memory, memoryHeader{memory.Format, memory.Sizes(), b.Supply, network.SavedNames(b.dir), b.ImageStamp}})
	} else if memory != nil {
		memory.Close()
	}
	return err
}

// saveInPause takes the disk second, since saving writes out what the box's kernel had cached.
func (n *Node) saveInPause(b *box, saver runtime.Saver, snapshot string) (*runtime.Memory, error) {
	if err := saver.Pause(); err != nil {
		return nil, err
	}
	memory, err := saver.Save()
	if err != nil || snapshot == "" {
		return memory, err
	}
	source := b.disk.Source()
	source.Sbx = b.disk.Sbx() // processes have their logs open
	return memory, n.pool.Snapshot(snapshot).CreateSnapshot(source)
}

func (n *Node) held(name string) (*heldMemory, error) {
	if held, ok := n.memories.Load(name); ok {
		return held.(*heldMemory), nil
	}
	return nil, api.Errorf(api.Unavailable, "the host no longer holds the box's saved processes; try again")
}

// ExportMemory implements nodeproto.Memories.
func (n *Node) ExportMemory(_ context.Context, name string) (io.ReadCloser, error) {
	held, err := n.held(name)
	if err != nil {
		return nil, err
	}
	header, _ := json.Marshal(held.memoryHeader)
	parts := []io.Reader{bytes.NewReader(append(binary.BigEndian.AppendUint32(nil, uint32(len(header))), header...))}
	for i, file := range held.Files {
		parts = append(parts, io.NewSectionReader(file, 0, held.FileSizes[i]))
	}
	return io.NopCloser(io.MultiReader(parts...)), nil
}

func readMemoryHeader(content io.Reader) (header memoryHeader, total int64, err error) {
	var length uint32
	if err := binary.Read(content, binary.BigEndian, &length); err != nil {
		return header, 0, err
	}
	text, err := io.ReadAll(io.LimitReader(content, int64(min(length, maxMemoryHeader))))
	if err = errors.Join(err, json.Unmarshal(text, &header)); err != nil {
		return header, 0, err
	}
	for _, size := range header.FileSizes {
		if size < 0 || size > 1<<50 || len(header.FileSizes) > maxMemoryFiles {
			return header, 0, errors.New("its header has impossible sizes")
		}
		total += size
	}
	return header, total, nil
}

// ImportMemory implements nodeproto.Memories.
func (n *Node) ImportMemory(_ context.Context, name string, content io.Reader) error {
	header, total, err := readMemoryHeader(content)
	if err != nil {
		return err
	} else if err := n.roomForMemory(2 * total); err != nil { // the copy, and the box that it becomes
		return err
	}
	memory, err := runtime.NewMemory(header.SavedBy, len(header.FileSizes))
	if err != nil {
		return err
	}
	buffer := make([]byte, 1<<20)
	for i, size := range header.FileSizes {
		if err == nil {
			var copied int64
			if copied, err = io.CopyBuffer(struct{ io.Writer }{memory.Files[i]}, io.LimitReader(content, size), buffer); err == nil && copied < size {
				err = io.ErrUnexpectedEOF
			}
		}
	}
	if err == nil {
		_, err = io.Copy(io.Discard, content) // its reader checks the whole only at the end
	}
	if err = errors.Join(err, memory.Seal()); err != nil {
		memory.Close()
		return err
	}
	n.memories.Store(name, &heldMemory{memory, header})
	return nil
}

// ReleaseMemory implements nodeproto.Memories.
func (n *Node) ReleaseMemory(_ context.Context, name string) {
	if held, ok := n.memories.LoadAndDelete(name); ok {
		go held.(*heldMemory).Close() // freeing a gigabyte takes a quarter of a second
	}
}

// bootWith starts a box with held processes, or else from its disk, and then says why.
func (n *Node) bootWith(ctx context.Context, b *box, memory string) (fault string, err error) {
	if memory == "" {
		return "", n.boot(ctx, b, nil)
	}
	held, err := n.held(memory)
	if err != nil {
		return "", err
	}
	if err = network.RestoreNames(b.dir, held.Names); err == nil {
		err = n.boot(ctx, b, held)
	}
	if !errors.Is(err, runtime.ErrUnrestorable) {
		return "", err
	}
	n.log.Warn("a box's saved processes cannot be restored, so it starts from its disk", "error", err)
	return api.Shorten(err.Error(), 400), n.boot(ctx, b, nil)
}
