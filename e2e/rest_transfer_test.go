package e2e

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandlot/sandlot/api"
)

// noiseStream is bytes that do not compress, the same each time.
func noiseStream(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func streamSum(t *testing.T, r io.Reader) string {
	sum := sha256.New()
	get(io.Copy(sum, r))(t)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func TestALargeFileIsStreamedBothWays(t *testing.T) {
	const size = 400 << 20
	s := private(t, "--warm", "0")
	b, want := newBox(t, s, api.StartRequest{MemoryMB: 128}), streamSum(t, noiseStream(size))
	equal(t, get(s.Upload(t.Context(), api.UploadRequest{PathRef: b.path("big")}, noiseStream(size)))(t).Bytes, size)
	content := get(s.Download(t.Context(), b.path("big")))(t)
	defer content.Body.Close()
	equal(t, content.Size, size)
	equal(t, streamSum(t, content.Body), want)

	link := get(s.Get(t.Context(), b.path("big")))(t)
	contains(t, strings.Join(link.Warnings, ""), "only until the box stops")
	response := get(s.HTTP.Get(link.URL))(t)
	defer response.Body.Close()
	equal(t, streamSum(t, response.Body), want)

	status := get(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid())))(t)
	if peakKB := get(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))(t); peakKB<<10 > size/2 {
		t.Errorf("the server held %d KB at its peak", peakKB)
	}
}

type failingReader struct{}

func (failingReader) Read([]byte) (int, error) { return 0, errors.New("the cable was pulled") }

// noiseArchive is a tar.gz of one file.
func noiseArchive(t *testing.T, name string, size int64) io.Reader {
	archive, feed := io.Pipe()
	t.Cleanup(func() { archive.Close() })
	go func() {
		zipped, _ := gzip.NewWriterLevel(feed, gzip.NoCompression)
		packed := tar.NewWriter(zipped)
		_ = packed.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644})
		_, err := io.Copy(packed, noiseStream(size))
		feed.CloseWithError(errors.Join(err, packed.Close(), zipped.Close()))
	}()
	return archive
}

const largeFilesInWork = "find /work -type f -size +100k"

func TestACutUploadLeavesNoHalfWrittenFile(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{})
	b.sh("echo before > f")
	cutShort := func(r io.Reader) io.Reader { return io.MultiReader(io.LimitReader(r, 20<<20), failingReader{}) }
	for _, err := range []error{
		errOf(s.Upload(t.Context(), api.UploadRequest{PathRef: b.path("f")}, cutShort(noiseStream(40<<20)))),
		errOf(s.Untar(t.Context(), api.UntarRequest{BoxRef: b.BoxRef}, cutShort(noiseArchive(t, "f", 40<<20)))),
	} {
		contains(t, fmt.Sprint(err), "the cable was pulled")
		if strings.Contains(fmt.Sprint(err), "did not answer") {
			t.Errorf("the server is blamed for the caller's own reader: %v", err)
		}
	}
	refused(t, errOf(s.Untar(t.Context(), api.UntarRequest{BoxRef: b.BoxRef}, io.LimitReader(noiseArchive(t, "f", 40<<20), 20<<20))), api.Invalid)
	eventually(t, "the parts are removed", func() bool { return b.sh(largeFilesInWork) == "" })
	equal(t, b.sh("ls; cat f"), "f\nbefore")
}

// endWatcher notes that its reader was read to the end.
type endWatcher struct {
	io.Reader
	reached atomic.Bool
}

func (w *endWatcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.reached.Store(errors.Is(err, io.EOF))
	return n, err
}

func TestAFullDiskEndsAnUploadAtOnce(t *testing.T) {
	const size = 800 << 20
	s := private(t, "--warm", "0", "--pool-max-mb", "1024")
	file, archive := &endWatcher{Reader: noiseStream(size)}, &endWatcher{Reader: noiseArchive(t, "f", size)}
	b := newBox(t, s, api.StartRequest{DiskMB: 32})
	refused(t, errOf(s.Upload(t.Context(), api.UploadRequest{PathRef: b.path("f")}, file)), api.NoSpace, "full", ";")
	refused(t, errOf(s.Untar(t.Context(), api.UntarRequest{BoxRef: b.BoxRef}, archive)), api.NoSpace, "full", ";")
	if file.reached.Load() || archive.reached.Load() {
		t.Error("the refusal came only after the whole body was sent")
	}
	equal(t, b.sh(largeFilesInWork), "")
	get(s.Upload(t.Context(), api.UploadRequest{PathRef: b.path("f")}, noiseStream(1<<20)))(t)
}

func TestALinkOutlivesItsBoxAndCannotBeAltered(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{})
	b.sh("mkdir out; echo '<script>' > 'out/é #1.html'; ln -s /etc/passwd outside")
	file, folder := get(s.Get(t.Context(), b.path("out/é #1.html")))(t), get(s.Get(t.Context(), b.path("out")))(t)
	for _, path := range []string{"/etc/passwd", "../etc/passwd", "outside"} {
		refused(t, errOf(s.Get(t.Context(), b.path(path))), api.Forbidden, "/work, /tmp, /dev/shm", "copy it")
	}
	b.stop()

	response := get(s.HTTP.Get(file.URL))(t)
	defer response.Body.Close()
	equal(t, string(get(io.ReadAll(response.Body))(t)), "<script>\n")
	equal(t, response.Header.Get("Content-Type"), "application/octet-stream")
	_, archive := fetch(t, s, folder.URL)
	equal(t, int64(len(archive)), folder.Bytes)
	contains(t, string(get(io.ReadAll(get(gzip.NewReader(strings.NewReader(archive)))(t)))(t)), "out/é #1.html", "<script>")

	token := regexp.MustCompile(`/downloads/([^.]+)\.([^/]+)/`)
	mine, other := token.FindStringSubmatch(file.URL), token.FindStringSubmatch(folder.URL)
	for _, altered := range []string{other[1] + "." + mine[2], mine[1] + ".", mine[1]} {
		status, body := fetch(t, s, s.URL()+"/downloads/"+altered+"/name")
		equal(t, status, http.StatusNotFound)
		contains(t, body, "copied whole")
	}
}
