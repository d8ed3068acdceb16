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
func SaveManifest(dir *Dir, name string, about any, entries Sorted) error {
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

func writeManifest(out io.Writer, about any, entries Sorted) error {
	w, err := NewWriter(out, manifestHeader{entries.Len(), about})
	if err != nil {
		return err
	}
	w.frames.compress = false
	w.frames.buf = append(make([]byte, 0, min(frameBytes, 128*entries.Len())+4*MaxPathBytes), w.frames.buf...)
	if err := entries.Each(func(r *Record) error { return w.Write(Known, &r.Entry) }); err != nil {
		return err
	}
	return w.Close()
}

// LoadManifest reads what SaveManifest stored, and decodes its header into about.
func (s *Scratch) LoadManifest(dir *Dir, name string, about any) (Sorted, error) {
	file, _, err := dir.Open(name)
	if err != nil {
		return Sorted{}, err
	}
	defer file.Close()
	r, err := NewReader(file, &manifestHeader{About: about})
	if err != nil {
		return Sorted{}, err
	}
	return s.ReadAll(r)
}

// ReadAll sorts the remaining records of a stream.
func (s *Scratch) ReadAll(r *Reader) (Sorted, error) {
	records := s.NewSorter()
	err := r.Each(func(verb Verb, e Entry) error {
		records.Add(verb, &e)
		return nil
	})
	if err != nil {
		return Sorted{}, err
	}
	return records.Sorted()
}
