package tree

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/sandlot/sandlot/internal/tree/treetest"
)

// randomList adds records in runs and jumps, many for the same path, and gives what should be left.
func randomList(t *testing.T, scratch *Scratch, seed uint64, count int) (Sorted, map[string]Record) {
	random, sorter, want := rand.New(rand.NewPCG(seed, 0)), scratch.NewSorter(), map[string]Record{}
	for i, n := 0, 0; i < count; i, n = i+1, n+1 {
		if random.IntN(50) == 0 {
			n = random.IntN(count)
		}
		path := fmt.Sprintf("%04d%c%02d", n/100, "/-0"[random.IntN(3)], n%100)
		r := Record{[]Verb{Put, Delete}[random.IntN(2)], Entry{Path: path, Kind: File, Size: int64(i), Mode: 0o644}}
		sorter.Add(r.Verb, &r.Entry)
		want[path] = r
	}
	list, err := sorter.Sorted()
	treetest.Must(t, err)
	return list, want
}

func holds(t *testing.T, list Sorted, want map[string]Record) {
	t.Helper()
	paths := slices.SortedFunc(maps.Keys(want), Compare)
	for name, each := range map[string]func(func(*Record) error) error{"Each": list.Each, "Backward": list.Backward} {
		var got []string
		treetest.Must(t, each(func(r *Record) error {
			if got = append(got, r.Path); *r != want[r.Path] {
				return fmt.Errorf("%s gave %v, want %v", name, *r, want[r.Path])
			}
			return nil
		}))
		if name == "Backward" {
			slices.Reverse(got)
		}
		if !slices.Equal(got, paths) || list.Len() != len(paths) {
			t.Fatalf("%s gave %d of %d paths, or in another order; Len is %d", name, len(got), len(paths), list.Len())
		}
	}
	for _, path := range paths {
		if r := list.Find(path); r == nil || *r != want[path] || list.Find(path+"x") != nil {
			t.Fatalf("Find(%q) gave %v, want %v and nothing after it", path, r, want[path])
		}
	}
}

func TestASortedListIsAsAMapWouldBe(t *testing.T) {
	for _, count := range []int{0, 1, 300, sortedAtOnce + 1, (mergedAtOnce + 2) * sortedAtOnce} {
		scratch := &Scratch{Folder: t.TempDir()}
		list, want := randomList(t, scratch, 1, count)
		holds(t, list, want)

		changes, changed := randomList(t, scratch, 2, count/2+1)
		amended, err := list.Amend(changes)
		treetest.Must(t, err)
		maps.Copy(want, changed)
		maps.DeleteFunc(want, func(_ string, r Record) bool { return r.Verb == Delete })
		holds(t, amended, want)

		if left, _ := os.ReadDir(scratch.Folder); len(left) > 0 || len(scratch.tail) > scratchBytes {
			t.Errorf("%d records left %d bytes in memory, and the files %v", count, len(scratch.tail), left)
		}
		scratch.Close()
	}
}

func TestListsStayInMemoryWhenThereIsNoRoomForThem(t *testing.T) {
	scratch := &Scratch{Folder: t.TempDir() + "/missing"}
	defer scratch.Close()
	list, want := randomList(t, scratch, 1, 3*sortedAtOnce)
	holds(t, list, want)
}

// A sync deletes whatever its list lacks.
func TestAListThatCannotBeReadIsNeverTakenForAShortOne(t *testing.T) {
	scratch := &Scratch{Folder: t.TempDir()}
	defer scratch.Close()
	list, _ := randomList(t, scratch, 1, 5*sortedAtOnce)
	for _, size := range []int64{0, scratch.written} { // cut, and then all zeros
		treetest.Must(t, scratch.file.Truncate(size))
		if list.Each(func(*Record) error { return nil }) == nil || list.Backward(func(*Record) error { return nil }) == nil {
			t.Errorf("a file of %d bytes was read with no error", size)
		}
	}
}

func TestAManifestKeepsItsEntriesAndItsDigest(t *testing.T) {
	dir, err := OpenDir(t.TempDir())
	treetest.Must(t, err)
	defer dir.Close()
	var scratch Scratch
	defer scratch.Close()
	sorter := scratch.NewSorter()
	want := map[string]Record{
		"a":   {Known, Entry{Path: "a", Kind: Folder, Mode: 0o755}},
		"a/b": {Known, Entry{Path: "a/b", Kind: File, Mode: 0o644, Size: 1, Hash: Hash{1}, Stamp: Stamp{2, 3, 4}}},
	}
	for _, r := range want {
		sorter.Add(Put, &r.Entry)
	}
	list, err := sorter.Sorted()
	treetest.Must(t, err)
	treetest.Must(t, SaveManifest(dir, "m", []string{"about"}, list))
	var about []string
	loaded, err := scratch.LoadManifest(dir, "m", &about)
	treetest.Must(t, err)
	holds(t, loaded, want)
	// Boxes store digests, so their bytes may never change.
	wantDigest := HashBytes(slices.Concat([]byte("\x02\x01a\x00\xed\x03"), make([]byte, 16), []byte("\x01\x03a/b\x00\xa4\x03\x01"), make([]byte, 15)))
	if digest, err := loaded.Digest(); err != nil || digest != wantDigest || !reflect.DeepEqual(about, []string{"about"}) {
		t.Errorf("got %x, %v and %v; want %x", digest, about, err, wantDigest)
	}
}
