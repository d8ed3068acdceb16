package tree

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

func sampleStream(t testing.TB, content string) []byte {
	var out bytes.Buffer
	w, err := NewWriter(&out, Pack{Folder: "/work"})
	treetest.Must(t, err)
	treetest.Must(t, w.Write(Put, &Entry{Path: "link", Kind: Symlink, Link: "target"}))
	if err := w.WriteFile(&Entry{Path: "shrank", Kind: File, Size: int64(len(content)) + 1}, strings.NewReader(content)); !errors.Is(err, ErrAbandoned) {
		t.Fatalf("a file that ended early gave %v", err)
	}
	treetest.Must(t, w.WriteFile(&Entry{Path: "dir/file", Kind: File, Mode: 0o644, Size: int64(len(content))}, strings.NewReader(content)))
	treetest.Must(t, w.Close())
	return out.Bytes()
}

// readAll checks a Reader's promises about every record, and returns the whole files.
func readAll(t *testing.T, stream []byte) (map[string]string, error) {
	r, err := NewReader(bytes.NewReader(stream), &Pack{})
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	return files, r.Each(func(verb Verb, e Entry) error {
		treetest.Must(t, CheckPath(e.Path))
		content, err := io.ReadAll(r)
		if err == nil && verb == Put && e.Kind == File {
			if files[e.Path] = string(content); int64(len(content)) != e.Size {
				t.Fatalf("%q has %d bytes, not %d", e.Path, len(content), e.Size)
			}
		}
		if errors.Is(err, ErrAbandoned) {
			return nil
		}
		return err
	})
}

func TestStreamRoundTrips(t *testing.T) {
	for _, size := range []int{0, 1, chunkBytes, frameBytes - 1, 3*frameBytes + 1} {
		for _, content := range []string{treetest.Noise(1, size), strings.Repeat("a", size)} {
			files, err := readAll(t, sampleStream(t, content))
			if err != nil || len(files) != 1 || files["dir/file"] != content {
				t.Fatalf("%d bytes: got %d files, %v", size, len(files), err)
			}
		}
	}
}

func TestEveryCutOfAStreamIsNoticed(t *testing.T) {
	stream := sampleStream(t, strings.Repeat("a", 2*frameBytes))
	for cut := range stream {
		if _, err := readAll(t, stream[:cut]); !api.IsType(err, api.Unavailable) {
			t.Fatalf("cut at %d of %d: %v", cut, len(stream), err)
		}
	}
}

func TestReaderRefusesBombsAndOtherVersions(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	treetest.Must(t, err)
	bomb := encoder.EncodeAll(make([]byte, 8*maxFrameBytes), nil)
	for want, stream := range map[string][]byte{
		"does not decompress": append(binary.BigEndian.AppendUint32([]byte(magic), uint32(len(bomb))|compressedBit), bomb...),
		"out of range":        binary.BigEndian.AppendUint32([]byte(magic), 1<<30),
		"of version 1":        []byte("SLTREE\x02...."),
	} {
		if _, err := readAll(t, stream); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(sampleStream(f, "short"))
	f.Add(sampleStream(f, strings.Repeat("compressed ", 2000)))
	f.Fuzz(func(t *testing.T, stream []byte) { _, _ = readAll(t, stream) })
}

func TestCompareIsTheOrderOfAWalk(t *testing.T) {
	want := []string{"a", "a/b", "a/b/c", "a/b!", "a-", "a.b", "ab"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, Compare); !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
}

// Without this, an edit in the same clock tick as the last sync would never be sent.
func TestAFreshStampIsNotTrusted(t *testing.T) {
	now := time.Unix(1000, 500_000_000)
	for ctime, trusted := range map[time.Time]bool{
		now.Add(-time.Millisecond): false, now.Add(time.Hour): false, now.Add(-time.Second): true,
		time.Unix(999, 0): false, time.Unix(990, 0): true, // on a filesystem that counts seconds
	} {
		e := Entry{Kind: File, Stamp: Stamp{Inode: 1, Ctime: ctime.UnixNano()}}
		remembered := Entry{Kind: File, Stamp: e.Stamp.Settled(now)}
		if e.Untouched(&remembered) != trusted {
			t.Errorf("a ctime %v before the read: trusted should be %v", now.Sub(ctime), trusted)
		}
	}
}
