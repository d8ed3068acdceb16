//go:build linux

package transfer

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

// So many files are sorted in several runs, planned in several batches, and listed on disk.
func TestATreeTooLargeToHoldInMemoryMakesTheRoundTrip(t *testing.T) {
	const folders, each = 120, 100
	w := newWorld(t)
	for _, dir := range []string{w.local, w.box.root + "/work"} {
		mountTmpfs(t, dir, "200m")
	}
	write(t, w.box.root, "work/.sbx/", "", "work/app/7/a file with a long name, 7", "7")
	for i := range folders * each {
		write(t, w.local, fmt.Sprintf("%d/a file with a long name, %d", i%folders, i), fmt.Sprint(i))
	}
	first := w.sync()
	same(t, []int{first.Files, first.SentFiles, w.sync().SentFiles}, []int{folders * each, folders*each - 1, 0})
	w.mirrored()

	for folder := 20; folder < 110; folder++ {
		remove(t, w.local, fmt.Sprint(folder))
	}
	write(t, w.local, "119/a file with a long name, 119", "changed")
	write(t, w.dest, "3/a file with a long name, 3", "edited")
	remove(t, w.dest, "4/a file with a long name, 4")
	pulled := w.pullChanges()
	same(t, []int{pulled.Files, pulled.DeletedFiles}, []int{1, 1})
	second := w.sync()
	same(t, []int{second.SentFiles, second.DeletedFiles, len(second.ChangedOnBox)}, []int{1, 90 * each, 0})
	w.mirrored()

	back := filepath.Join(t.TempDir(), "back")
	w.pull(api.PullRequest{Path: "app", LocalPath: back})
	treetest.Equal(t, w.local, back)
	same(t, w.unsaved(), []string{})
}
