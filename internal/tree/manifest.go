package tree

import (
	"io"
)

// manifestHeader wraps a stored manifest's own header.
type manifestHeader struct {
	Count int `json:"count"`
	About any `json:"about"`
}

// SaveManifest stores a list of entries as the file called name, replacing it atomically. It is
// not flushed to disk: a manifest lost to a power cut only costs a fresh comparison.
func SaveManifest(dir *Dir, name string, about any, entries []Entry) error {
	temp := newTempNames().next()
	file, err := dir.create(temp, 0o600)
	if err != nil {
		return err
	}
	err = writeManifest(file, about, entries)
	if closed := file.Close(); err == nil {
		err = closed
	}
	if err == nil {
		err = dir.rename(temp, dir, name)
	}
	if err != nil {
		_ = dir.Remove(temp)
	}
	return err
}

func writeManifest(out io.Writer, about any, entries []Entry) error {
	w, err := NewWriter(out, manifestHeader{len(entries), about})
	if err != nil {
		return err
	}
	w.frames.compress = false
	w.frames.buf = append(make([]byte, 0, min(frameBytes, 128*len(entries))+4*MaxPathBytes), w.frames.buf...)
	for i := range entries {
		if err := w.Write(Known, &entries[i]); err != nil {
			return err
		}
	}
	return w.Close()
}

// LoadManifest reads what SaveManifest stored, and decodes its header into about.
func LoadManifest(dir *Dir, name string, about any) ([]Entry, error) {
	file, stored, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header := manifestHeader{About: about}
	r, err := NewReader(file, &header)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, min(int64(max(header.Count, 0)), stored.Size/8, MaxEntries))
	err = r.Each(func(_ Verb, e Entry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}
