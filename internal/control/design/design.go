// Package design keeps what agents propose before they build: drafts, architectures and schemas,
// each with its versions. Start from Service. A version's feedback is that of its review.
package design

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/download"
	"github.com/sandlot/sandlot/internal/control/event"
	"github.com/sandlot/sandlot/internal/control/inbox"
	"github.com/sandlot/sandlot/internal/control/restriction"
	"github.com/sandlot/sandlot/internal/control/review"
	"github.com/sandlot/sandlot/internal/figure/drawn"
	"github.com/sandlot/sandlot/internal/store"
)

// Prefix is the path under which pictures are served, as Prefix/NAME.png.
const Prefix = "/design-pictures"

const (
	waitsFor    = 7 * 24 * time.Hour // how long an unopened version is listed as waiting
	listedBytes = 200                // of a note
)

// Renderer draws the request of a design tool, once that has been checked.
type Renderer interface {
	Draw(ctx context.Context, request any, language string) (*drawn.Drawing, error)
}

// Service implements the operations on designs. Each takes its caller from the context.
type Service struct {
	Store     *store.Store
	Blobs     blob.Store
	Downloads *download.Service
	Events    *event.Bus
	Inbox     *inbox.Service
	Reviews   *review.Service
	Renderer  Renderer
	AppURL    string
}

// content is the bulk of a version, which lists do not read.
type content struct {
	Pictures []api.DesignPicture `json:"pictures"`
	Text     string              `json:"text,omitempty"`
}

func page(v store.DesignVersion) string {
	return fmt.Sprintf("/designs/%s?version=%d", v.ID, v.Version)
}

func blobKey(name string) string { return "designs/" + name }

// blobName counts from the thumbnail.
func blobName(v store.DesignVersion, index int) string {
	return fmt.Sprintf("%s-%d", v.BlobName, index)
}

func (s *Service) pictureURL(v store.DesignVersion, index int) string {
	return s.Downloads.SignPath(Prefix + "/" + blobName(v, index) + ".png")
}

// Open gives the picture that a link stands for, and its content type. The pass is its own authority.
func (s *Service) Open(ctx context.Context, name, pass string) (*api.Content, string, error) {
	if err := s.Downloads.VerifyPath(Prefix+"/"+name, pass); api.IsType(err, api.Gone) {
		return nil, "", api.Errorf(api.Gone, "this link has expired; read the design again for a new one")
	} else if err != nil {
		return nil, "", err
	}
	body, size, err := s.Blobs.Open(ctx, blobKey(strings.TrimSuffix(name, ".png")))
	if api.IsType(err, api.NotFound) {
		err = api.Errorf(api.Gone, "this design was deleted")
	}
	return &api.Content{Body: body, Name: name, Size: size}, "image/png", err
}

func describe(v store.DesignVersion, noteBytes int) api.DesignVersion {
	return api.DesignVersion{Version: v.Version, ReviewID: v.ReviewID, Note: api.Shorten(v.Note, noteBytes), BoxID: v.BoxID, At: v.CreatedAt.Time}
}

func (s *Service) summarise(v store.DesignVersion, noteBytes int) api.DesignSummary {
	return api.DesignSummary{DesignID: v.ID, Kind: v.Kind, Topic: v.Topic, ThumbnailURL: s.pictureURL(v, 0), Unseen: v.Version > v.Seen, DesignVersion: describe(v, noteBytes)}
}

// List gives the caller's designs.
func (s *Service) List(ctx context.Context, request api.DesignListRequest) (*api.DesignList, error) {
	rows, err := s.Store.ListDesigns(ctx, account.From(ctx).AccountID, request.ID)
	list := &api.DesignList{Designs: []api.DesignSummary{}}
	for _, v := range rows {
		list.Designs = append(list.Designs, s.summarise(v, listedBytes))
	}
	return list, err
}

func missing(id string) error {
	return api.Errorf(api.NotFound, "there is no design %.40q; list the designs to see their ids", id)
}

// find gives one version of the caller's design, with 0 the latest, and all that are whole.
func (s *Service) find(ctx context.Context, id string, version int) (found store.DesignVersion, all []store.DesignVersion, err error) {
	if all, err = s.Store.DesignVersions(ctx, account.From(ctx).AccountID, id); err != nil {
		return found, nil, err
	}
	if all = slices.DeleteFunc(all, func(v store.DesignVersion) bool { return v.ReviewID == "" }); len(all) == 0 {
		return found, nil, missing(id)
	}
	for _, v := range slices.Backward(all) {
		if v.Version == version || version == 0 {
			return v, all, nil
		}
	}
	return found, nil, api.Errorf(api.NotFound, "this design has no version %d; its latest is %d", version, all[len(all)-1].Version)
}

// Get gives one version in full.
func (s *Service) Get(ctx context.Context, query api.DesignQuery) (*api.Design, error) {
	v, all, err := s.find(ctx, query.DesignID, query.Version)
	if err != nil {
		return nil, err
	}
	var bulk content
	stored, err := s.Store.DesignContent(ctx, v)
	if errors.Is(err, store.ErrNotFound) {
		return nil, missing(v.ID)
	} else if err == nil {
		err = json.Unmarshal([]byte(stored), &bulk)
	}
	design := &api.Design{DesignSummary: s.summarise(v, len(v.Note)), Pictures: bulk.Pictures, Text: bulk.Text}
	for i := range design.Pictures {
		design.Pictures[i].URL = s.pictureURL(v, i+1)
	}
	for _, other := range all {
		design.Versions = append(design.Versions, describe(other, listedBytes))
	}
	return design, err
}

// See takes a design out of what waits for the person, until it has a later version.
func (s *Service) See(ctx context.Context, seen api.DesignSeen) (*api.Done, error) {
	v, _, err := s.find(ctx, seen.DesignID, seen.Version)
	if err != nil {
		return nil, err
	}
	return &api.Done{OK: true}, s.Store.SeeDesign(ctx, v)
}

// Waiting lists the designs whose latest version nobody has opened.
func (s *Service) Waiting(ctx context.Context) (waiting []api.Waiting, err error) {
	rows, err := s.Store.UnseenDesigns(ctx, account.From(ctx).AccountID, store.At(time.Now().Add(-waitsFor)))
	for _, v := range rows {
		waiting = append(waiting, api.Waiting{Kind: "design", ID: v.ID, Title: v.Topic, BoxID: v.BoxID, Path: page(v), At: v.CreatedAt.Time})
	}
	return waiting, err
}

// Delete removes a design with all its versions. What the person has reported on them stays.
func (s *Service) Delete(ctx context.Context, ref api.DesignRef) (*api.Done, error) {
	all, err := s.Store.DesignVersions(ctx, account.From(ctx).AccountID, ref.DesignID)
	if err != nil {
		return nil, err
	} else if len(all) == 0 {
		return nil, missing(ref.DesignID)
	}
	for _, v := range all { // first, so that a refusal leaves every version
		if err := restriction.AdmitToBoxID(ctx, s.Store, v.BoxID); err != nil {
			return nil, err
		}
	}
	for _, v := range all {
		if err := s.remove(ctx, v); err != nil {
			return nil, err
		}
	}
	s.publish(ctx, api.EventDesignDeleted, all[len(all)-1])
	return &api.Done{OK: true}, nil
}

// remove closes the version's review first, which ends the wait of any agent.
func (s *Service) remove(ctx context.Context, v store.DesignVersion) (err error) {
	if ctx = context.WithoutCancel(ctx); v.ReviewID != "" {
		if _, err := s.Reviews.Close(ctx, api.ReviewRef{ReviewID: v.ReviewID}); err != nil {
			return err
		}
	}
	for i := range v.Blobs {
		err = errors.Join(err, s.Blobs.Delete(ctx, blobKey(blobName(v, i))))
	}
	if err != nil {
		return err
	}
	return s.Store.DeleteDesignVersion(ctx, v)
}

func (s *Service) publish(ctx context.Context, what string, v store.DesignVersion) {
	s.Events.Publish(ctx, v.AccountID, api.Event{Type: what, ID: v.ID, BoxID: v.BoxID, Title: v.Topic, Path: page(v)})
}
