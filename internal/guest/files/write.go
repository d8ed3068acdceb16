package files

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/sandlot/sandlot/api"
)

// Write replaces a file with all of content, or leaves it as it was. It keeps the file's owner
// and, unless mode is given, its permissions, and writes through a link as an editor would.
func (r Root) Write(path string, mode *uint32, content io.Reader) (api.FileChanged, error) {
	return r.write(path, mode, content, rename)
}

// replacing keeps an edit from undoing a change that came between its read and its write.
var replacing sync.Mutex

func rename(from, to string) error {
	replacing.Lock()
	defer replacing.Unlock()
	return os.Rename(from, to)
}

func (r Root) write(path string, mode *uint32, content io.Reader, rename func(from, to string) error) (api.FileChanged, error) {
	real := r.real(path)
	if resolved, err := filepath.EvalSymlinks(real); err == nil {
		real = resolved
	}
	before := syscall.Stat_t{Mode: 0o644}
	if syscall.Stat(real, &before) == nil && before.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return api.FileChanged{}, api.Errorf(api.Invalid, "%s is a folder or a special file; name a file", path)
	}
	if mode != nil {
		before.Mode = *mode
	}
	if err := os.MkdirAll(filepath.Dir(real), 0o755); err != nil {
		return api.FileChanged{}, explain(path, err)
	}
	tmp, err := os.CreateTemp(filepath.Dir(real), ".sandlot-*.tmp")
	if err != nil {
		return api.FileChanged{}, explain(path, err)
	}
	size, err := io.Copy(tmp, content)
	if err == nil && (before.Uid != 0 || before.Gid != 0) {
		err = tmp.Chown(int(before.Uid), int(before.Gid))
	}
	if err == nil {
		err = syscall.Fchmod(int(tmp.Fd()), before.Mode&0o7777)
	}
	if err = errors.Join(err, tmp.Close()); err == nil {
		err = rename(tmp.Name(), real)
	}
	if err != nil {
		_ = os.Remove(tmp.Name())
	}
	return api.FileChanged{Path: path, Bytes: size}, explain(path, err)
}

// Edit replaces text in a file.
func (r Root) Edit(path, old, replacement string, all bool) (api.FileChanged, error) {
	replacing.Lock()
	defer replacing.Unlock()
	content, err := r.readWhole(path)
	if err != nil {
		return api.FileChanged{}, err
	}
	count := bytes.Count(content, []byte(old))
	switch {
	case count == 0 && bytes.Contains(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), []byte(old)):
		return api.FileChanged{}, api.Errorf(api.Conflict, "old is not in %s, whose lines end in CRLF; end its lines with \\r\\n too", path)
	case count == 0:
		return api.FileChanged{}, api.Errorf(api.Conflict, "old is not in %s; read the file, and copy the text exactly, with its spaces", path)
	case count > 1 && !all:
		return api.FileChanged{}, api.Errorf(api.Conflict, "old occurs %d times in %s; include more of its surroundings, or set all", count, path)
	case len(content)+count*(len(replacement)-len(old)) > api.MaxEditBytes:
		return api.FileChanged{}, tooLargeToEdit(path)
	}
	changed, err := r.write(path, nil, bytes.NewReader(bytes.ReplaceAll(content, []byte(old), []byte(replacement))), os.Rename)
	changed.Replacements = count
	return changed, err
}

func (r Root) readWhole(path string) ([]byte, error) {
	file, info, err := r.Open(path)
	if err != nil {
		return nil, err
	} else if info.Dir {
		return nil, explain(path, syscall.EISDIR)
	}
	defer file.Close()
	if info.Size > api.MaxEditBytes {
		return nil, tooLargeToEdit(path)
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, api.MaxEditBytes))
	return content.Bytes(), explain(path, err)
}

func tooLargeToEdit(path string) error {
	return api.Errorf(api.TooLarge, "edit works on files of at most %d MB, and %s is or would be larger; use exec with sed", api.MaxEditBytes>>20, path)
}
