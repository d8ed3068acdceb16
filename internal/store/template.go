package store

import (
	"context"
	"time"
)

// TemplateFileTable has the uploads that builds copy from.
const TemplateFileTable Table = "template_files"

// Template is a row of templates.
type Template struct {
	ID, AccountID, Name string
	Layers              JSON[[]TemplateLayer]
	CreatedAt           Time
}

// TemplateLayer is a build as it stood after a step.
type TemplateLayer struct {
	Key        string            `json:"key"`      // a digest of the base and of the steps so far
	Snapshot   string            `json:"snapshot"` // its name
	Toolchains []string          `json:"toolchains,omitempty"`
	User       string            `json:"user"`
	Workdir    string            `json:"workdir,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	Launch     *Launch           `json:"launch,omitempty"`
}

// TemplateBuild is a row of template_builds, without its log.
type TemplateBuild struct {
	ID, TemplateID, Status string
	Detail                 JSON[BuildDetail]
	CreatedAt              Time
}

// BuildDetail is what a build was asked for, and what came of it.
type BuildDetail struct {
	Tags     []string      `json:"tags"`
	CPUs     int           `json:"cpus,omitempty"`
	MemoryMB int           `json:"memoryMB,omitempty"`
	FreeMB   int           `json:"freeMB,omitempty"`
	BoxID    string        `json:"boxId,omitempty"`
	Result   TemplateLayer `json:"result,omitzero"`
	Failure  *BuildFailure `json:"failure,omitempty"`
}

// BuildFailure says why a build failed, in E2B's words.
type BuildFailure struct {
	Message string      `json:"message"`
	Step    string      `json:"step,omitempty"`
	Lines   []BuildLine `json:"logEntries"`
}

// BuildLine is an entry of a build's log, in E2B's words.
type BuildLine struct {
	At      time.Time `json:"timestamp"`
	Level   string    `json:"level"`
	Message string    `json:"message"`
	Step    string    `json:"step,omitempty"`
}

// TemplateTag is a row of template_tags.
type TemplateTag struct {
	Tag, BuildID string
	CreatedAt    Time
}

// TemplateFile is a row of template_files.
type TemplateFile struct {
	ID, AccountID, Hash string
	Bytes               int64
	UsedAt              Time
}

const (
	selectTemplates      = `SELECT id, account_id, name, layers, created_at FROM templates WHERE `
	selectTemplateBuilds = `SELECT id, template_id, status, detail, created_at FROM template_builds WHERE `
	selectTemplateFiles  = `SELECT id, account_id, hash, bytes, used_at FROM template_files WHERE `
)

func (t *Template) columns() []any {
	return []any{&t.ID, &t.AccountID, &t.Name, &t.Layers, &t.CreatedAt}
}

func (b *TemplateBuild) columns() []any {
	return []any{&b.ID, &b.TemplateID, &b.Status, &b.Detail, &b.CreatedAt}
}

func (t *TemplateTag) columns() []any { return []any{&t.Tag, &t.BuildID, &t.CreatedAt} }
func (f *TemplateFile) columns() []any {
	return []any{&f.ID, &f.AccountID, &f.Hash, &f.Bytes, &f.UsedAt}
}

// EnsureTemplate gives the template that has t's name, after adding t if there is none. It gives ErrNotFound if the account has the most.
func (s *Store) EnsureTemplate(ctx context.Context, t Template, most int) (Template, error) {
	err := s.write(ctx, may(`INSERT INTO templates (id, account_id, name, layers, created_at) SELECT $1, $2, $3, '[]', $4
		WHERE (SELECT count(*) FROM templates WHERE account_id = $2) < $5 ON CONFLICT DO NOTHING`, t.ID, t.AccountID, t.Name, Now(), most))
	if err != nil {
		return t, err
	}
	return s.Template(ctx, t.AccountID, t.Name)
}

// Template finds a template by its id or its name.
func (s *Store) Template(ctx context.Context, accountID, ref string) (Template, error) {
	return one(ctx, s, (*Template).columns, selectTemplates+`account_id = $1 AND (id = $2 OR name = $2) ORDER BY id = $2 DESC`, accountID, ref)
}

// Templates gives an account's; with none, every account's.
func (s *Store) Templates(ctx context.Context, accountID string) ([]Template, error) {
	return all(ctx, s, (*Template).columns, selectTemplates+`$1 = '' AND `+s.ours(ctx, "account_id")+` OR account_id = $1 ORDER BY name`, accountID)
}

// SetTemplateLayers replaces what later builds may start from.
func (s *Store) SetTemplateLayers(ctx context.Context, id string, layers []TemplateLayer) error {
	return s.write(ctx, may(`UPDATE templates SET layers = $2 WHERE id = $1`, id, JSON[[]TemplateLayer]{layers}))
}

// DeleteTemplate forgets a template, with its builds and tags.
func (s *Store) DeleteTemplate(ctx context.Context, id string) error {
	return s.write(ctx, may(`DELETE FROM templates WHERE id = $1`, id))
}

// CreateTemplateBuild also forgets the builds before the latest few, unless they have a tag or are under way.
func (s *Store) CreateTemplateBuild(ctx context.Context, b TemplateBuild, latest int) error {
	return s.write(ctx,
		must(`INSERT INTO template_builds (id, template_id, status, detail, created_at, log) VALUES ($1, $2, $3, $4, $5, '[]')`, b.columns()...),
		may(`DELETE FROM template_builds WHERE template_id = $1 AND status <> 'building'
			AND id NOT IN (SELECT build_id FROM template_tags WHERE template_id = $1)
			AND id NOT IN (SELECT id FROM template_builds WHERE template_id = $1 ORDER BY created_at DESC LIMIT $2)`, b.TemplateID, latest))
}

// TemplateBuild finds a build by its id or by a tag.
func (s *Store) TemplateBuild(ctx context.Context, templateID, ref string) (TemplateBuild, error) {
	return one(ctx, s, (*TemplateBuild).columns, selectTemplateBuilds+`template_id = $1
		AND (id = $2 OR id IN (SELECT build_id FROM template_tags WHERE template_id = $1 AND tag = $2))`, templateID, ref)
}

// TemplateBuilds gives a template's, newest first.
func (s *Store) TemplateBuilds(ctx context.Context, templateID string) ([]TemplateBuild, error) {
	return all(ctx, s, (*TemplateBuild).columns, selectTemplateBuilds+`template_id = $1 ORDER BY created_at DESC`, templateID)
}

// TemplateBuildLog gives the log of a build that has ended.
func (s *Store) TemplateBuildLog(ctx context.Context, id string) ([]BuildLine, error) {
	log, err := one(ctx, s, itself[JSON[[]BuildLine]], `SELECT log FROM template_builds WHERE id = $1`, id)
	return log.V, err
}

func setTags(b TemplateBuild, tags []string) (changes []change) {
	for _, tag := range tags {
		changes = append(changes, must(`INSERT INTO template_tags (template_id, tag, build_id, created_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (template_id, tag) DO UPDATE SET build_id = $3, created_at = $4`, b.TemplateID, tag, b.ID, Now()))
	}
	return changes
}

// AdvanceTemplateBuild saves a build that had the given status, and gives it tags. Otherwise it gives ErrConflict.
func (s *Store) AdvanceTemplateBuild(ctx context.Context, from string, b TemplateBuild, log []BuildLine, tags ...string) error {
	return s.write(ctx, append([]change{must(`UPDATE template_builds SET status = $3, detail = $4, log = $5 WHERE id = $1 AND status = $2`,
		b.ID, from, b.Status, b.Detail, JSON[[]BuildLine]{log})}, setTags(b, tags)...)...)
}

// SetTemplateTags moves tags to a build.
func (s *Store) SetTemplateTags(ctx context.Context, b TemplateBuild, tags []string) error {
	return s.write(ctx, setTags(b, tags)...)
}

// DeleteTemplateTags is repeatable.
func (s *Store) DeleteTemplateTags(ctx context.Context, templateID string, tags []string) error {
	var changes []change
	for _, tag := range tags {
		changes = append(changes, may(`DELETE FROM template_tags WHERE template_id = $1 AND tag = $2`, templateID, tag))
	}
	return s.write(ctx, changes...)
}

// TemplateTags gives a template's, by name.
func (s *Store) TemplateTags(ctx context.Context, templateID string) ([]TemplateTag, error) {
	return all(ctx, s, (*TemplateTag).columns, `SELECT tag, build_id, created_at FROM template_tags WHERE template_id = $1 ORDER BY tag`, templateID)
}

// SnapshotsNamedLike gives those whose names begin with a prefix that has no wildcard; with no account, every account's.
func (s *Store) SnapshotsNamedLike(ctx context.Context, accountID, prefix string) ([]Snapshot, error) {
	return all(ctx, s, (*Snapshot).columns, selectSnapshots+`kept AND ($1 = '' AND `+s.ours(ctx, "account_id")+` OR account_id = $1) AND name LIKE $2`, accountID, prefix+"%")
}

// CreateTemplateFile records an upload before its bytes.
func (s *Store) CreateTemplateFile(ctx context.Context, f TemplateFile) error {
	return s.write(ctx, must(`INSERT INTO template_files (id, account_id, hash, bytes, used_at) VALUES ($1, $2, '', $3, $4)`, f.ID, f.AccountID, f.Bytes, Now()))
}

// NameTemplateFile gives a whole upload its hash, which it takes from any other.
func (s *Store) NameTemplateFile(ctx context.Context, f TemplateFile) error {
	return s.write(ctx, may(`UPDATE template_files SET hash = '' WHERE account_id = $1 AND hash = $2`, f.AccountID, f.Hash),
		must(`UPDATE template_files SET hash = $2, bytes = $3 WHERE id = $1`, f.ID, f.Hash, f.Bytes))
}

// UseTemplateFile finds an upload, and notes its use.
func (s *Store) UseTemplateFile(ctx context.Context, accountID, hash string) (TemplateFile, error) {
	if err := s.write(ctx, may(`UPDATE template_files SET used_at = $3 WHERE account_id = $1 AND hash = $2`, accountID, hash, Now())); err != nil {
		return TemplateFile{}, err
	}
	return one(ctx, s, (*TemplateFile).columns, selectTemplateFiles+`account_id = $1 AND hash = $2 AND hash <> ''`, accountID, hash)
}

// TemplateFiles gives an account's uploads, least recently used first; with no account, every account's.
func (s *Store) TemplateFiles(ctx context.Context, accountID string) ([]TemplateFile, error) {
	return all(ctx, s, (*TemplateFile).columns, selectTemplateFiles+`$1 = '' AND `+s.ours(ctx, "account_id")+` OR account_id = $1 ORDER BY used_at`, accountID)
}

// DeleteTemplateFile forgets an upload whose blob is gone.
func (s *Store) DeleteTemplateFile(ctx context.Context, id string) error {
	return s.write(ctx, may(`DELETE FROM template_files WHERE id = $1`, id))
}
