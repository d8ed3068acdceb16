package tree

import (
	"errors"
	"io/fs"

	"github.com/sandlot/sandlot/api"
)

// stage is a new folder that is being filled under a temporary name. Nobody looks there, so its
// files need no rename each, which on btrfs costs as much as creating them.
type stage struct {
	path, temp string
}

// locate returns where the path is for now. A nil stage leaves every path where it is.
func (s *stage) locate(path string) string {
	if s == nil {
		return path
	}
	return s.temp + path[len(s.path):]
}

// stageFor returns the stage that the record belongs in, if any, starting one for a new folder.
func (a *Applier) stageFor(verb Verb, e *Entry) *stage {
	if !a.options.StageNewFolders || verb != Put {
		return nil
	}
	if n := len(a.stages); n > 0 {
		if _, inside := Beneath(a.stages[n-1].path, e.Path); inside {
			return a.stages[n-1]
		}
	}
	if e.Kind != Folder {
		return nil
	}
	if _, err := a.cursor.Stat(e.Path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	folder, _ := Split(e.Path)
	s := &stage{e.Path, Join(folder, a.temps.next())}
	a.stages = append(a.stages, s)
	return s
}

// publish gives the staged folders their names. After a failure too: what they hold is whole.
func (a *Applier) publish() {
	for _, s := range a.stages {
		dir, name, err := a.cursor.Parent(s.path, false)
		if err == nil {
			_, temp := Split(s.temp)
			if err = dir.rename(temp, dir, name); err != nil {
				_, _ = dir.RemoveAll(temp)
			}
		}
		if errors.Is(err, fs.ErrExist) {
			err = api.Errorf(api.Conflict, "%s appeared during the transfer; run it again", s.path)
		}
		a.fail(Explain(err, "make the folder "+s.path))
	}
	a.stages = nil
}

func (a *Applier) putStagedFile(c *Cursor, dir *Dir, name string, o *Outcome, content Content) error {
	if err := a.writeNew(c, dir, name, &o.Entry, content); err != nil {
		_ = dir.Remove(name)
		return err
	}
	o.written(dir, name)
	return nil
}
