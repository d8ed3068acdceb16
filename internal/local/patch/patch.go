// Package patch gathers what a verification needs from this computer: two commits of a checkout,
// and the reproduction's files. Start from Gather.
package patch

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/api"
)

// Gather takes a request whose Repo and Files are as a person typed them, and gives the one to send.
// It writes the archive that goes with it, if one must, in dir, and gives its path.
func Gather(ctx context.Context, r api.VerifyRequest, dir string) (_ api.VerifyRequest, archive string, err error) {
	var repo *checkout
	if _, err := os.Stat(r.Repo); r.ID == "" && (err == nil || !strings.ContainsAny(r.Repo, ":@")) {
		if repo, err = openCheckout(ctx, r.Repo, r.Base, r.Head); err != nil {
			return r, "", err
		}
		r.Repo = filepath.Base(repo.top) // a receipt is shown to others
	}
	var locals []localFile
	typed := r.Files
	r.Files = nil
	for _, spec := range typed {
		file := localFile{path: spec}
		if r.ID == "" {
			if file, err = findFile(repo, spec); err != nil {
				return r, "", err
			}
		}
		if r.Files = append(r.Files, file.path); file.root != "" {
			locals = append(locals, file)
		}
	}
	if repo == nil && locals == nil {
		return r, "", nil
	}
	archive = filepath.Join(dir, "upload.tar.gz")
	return r, archive, writeArchive(archive, repo, locals)
}

// localFile is one of the reproduction's. With no root it comes from head.
type localFile struct {
	path       string // in the repository
	root, name string // on this computer; no link may lead out of root
}

func findFile(repo *checkout, spec string) (localFile, error) {
	if name, ok := strings.CutPrefix(spec, "head:"); ok {
		return localFile{path: name}, nil
	}
	if name, local, ok := strings.Cut(spec, "="); ok && !exists(spec) {
		return anywhere(name, local)
	}
	if repo != nil {
		if name, inside := repo.locate(spec); inside && repo.isHeads(name) {
			return localFile{path: name}, nil
		} else if inside {
			return localFile{name, repo.top, name}, nil
		}
	}
	switch name := filepath.ToSlash(spec); {
	case !filepath.IsLocal(spec):
		return anywhere(filepath.Base(spec), spec)
	case exists(spec):
		return localFile{name, ".", path.Clean(name)}, nil
	default:
		return localFile{path: name}, nil
	}
}

func anywhere(name, local string) (localFile, error) {
	resolved, err := filepath.EvalSymlinks(local)
	if err != nil {
		return localFile{}, api.Errorf(api.NotFound, "cannot read the file %s (%w); check its path", local, err)
	}
	if info, err := os.Stat(resolved); err == nil && info.IsDir() { // which may be .., and so have no name in its parent
		return localFile{name, resolved, "."}, nil
	}
	return localFile{name, filepath.Dir(resolved), filepath.Base(resolved)}, nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func writeArchive(name string, repo *checkout, locals []localFile) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	defer file.Close()
	zipped, _ := gzip.NewWriterLevel(file, gzip.NoCompression) // a pack is compressed already
	archive := tar.NewWriter(zipped)
	if repo != nil {
		if err := repo.addTo(archive, filepath.Dir(name)); err != nil {
			return err
		}
	}
	for _, local := range locals {
		if err := local.addTo(archive); err != nil {
			return api.Errorf(api.Invalid, "cannot send %s: %w", local.path, err)
		}
	}
	return errors.Join(archive.Close(), zipped.Close(), file.Close())
}

func (l localFile) addTo(archive *tar.Writer) error {
	if !filepath.IsLocal(l.path) {
		return errors.New("it is no path in the repository; write it from the top, as in tests/bug.py")
	}
	root, err := os.OpenRoot(l.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), l.name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		} else if !entry.Type().IsRegular() {
			return errors.New(name + " is a link or a special file; give only plain files")
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if l.name != "." { // whose files' names begin with their own dots, if any
			name = strings.TrimPrefix(name, l.name)
		}
		return addFile(archive, path.Join(api.UploadedFiles, l.path, name), file)
	})
}

func addFile(archive *tar.Writer, name string, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Size: info.Size(), Mode: 0o644, ModTime: info.ModTime()}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, io.NewSectionReader(file, 0, info.Size()))
	return err
}
