// Package overlay is the server's end of the script that a review's pages and the preview panel's
// are given. Start from New.
//
// The script runs with the rights of a box's page, so all that arrives here is the box's word.
// Nothing here sends a report, approves, or wakes a box.
package overlay

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"html"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/capture"
	"github.com/sandlot/sandlot/internal/control/review"
	"github.com/sandlot/sandlot/internal/control/scene"
	"github.com/sandlot/sandlot/internal/front/preview"
)

// Config is what the overlay stands on.
type Config struct {
	Files    fs.FS  // the built app
	AppURL   string // an origin
	Captures capture.Service
	Scenes   *scene.Service
	Reviews  *review.Service
}

// Front makes the overlay of each site.
type Front struct {
	Config
	scripts func() scripts // read on first use

	mu      sync.Mutex
	uploads map[string]int // in progress, by box
}

type scripts struct {
	page, toolbar, version string
	gzipped                []byte // the toolbar
}

// New reads no file yet.
func New(c Config) *Front {
	return &Front{Config: c, uploads: map[string]int{}, scripts: sync.OnceValue(func() scripts {
		// A program that was built without its app has neither, and its pages get an empty script.
		page, _ := fs.ReadFile(c.Files, "overlay-page.js")
		toolbar, _ := fs.ReadFile(c.Files, "overlay-toolbar.js")
		var gzipped bytes.Buffer
		writer := gzip.NewWriter(&gzipped)
		_, _ = writer.Write(toolbar)
		_ = writer.Close()
		return scripts{string(bytes.TrimSpace(page)), string(toolbar), digest(string(page) + string(toolbar)), gzipped.Bytes()}
	})}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// Over gives a site's overlay.
func (f *Front) Over(ctx context.Context, site review.Site) *preview.Overlay {
	o := &preview.Overlay{BoxKey: site.BoxKey, Port: site.Port, Endpoints: endpoints{f, site}}
	// Turbo would run the script of each page that it fetches, without that page's nonce.
	attributes := ` data-turbo-eval="false"` + attribute("app", f.AppURL)
	if site.ReviewID == "" {
		o.Framer = f.AppURL
	} else {
		attributes += attribute("review", "/reviews/"+site.ReviewID)
		if speech, err := f.Reviews.Transcription(ctx, struct{}{}); err == nil && speech.Available {
			attributes += attribute("hearer", speech.Service)
		}
	}
	o.Script, o.Version = attributes+">"+f.scripts().page+"</script>", digest(attributes+f.scripts().version)
	return o
}

// attribute is in ASCII, which reads the same in any charset that a page may have.
func attribute(name, value string) string {
	var text strings.Builder
	for _, c := range html.EscapeString(value) {
		if c < 0x80 {
			text.WriteRune(c)
		} else {
			fmt.Fprintf(&text, "&#%d;", c)
		}
	}
	return ` data-` + name + `="` + text.String() + `"`
}

type endpoints struct {
	*Front
	review.Site
}

func (e endpoints) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch name := strings.TrimPrefix(r.URL.Path, preview.OverlayPath); {
	case name == "page":
		e.attend(w, r)
	case name == "toolbar.js" && e.ReviewID != "":
		e.serveToolbar(w, r)
	case name == "capture" && e.ReviewID != "":
		e.receive(w, r, api.MaxCaptureBytes, func(ctx context.Context, sent io.Reader) (any, error) {
			id, err := e.Captures.Keep(ctx, e.AccountID, e.ReviewID, sent)
			return api.CaptureRef{ReviewRef: api.ReviewRef{ReviewID: e.ReviewID}, CaptureID: id}, err
		})
	case name == "speech" && e.ReviewID != "":
		e.receive(w, r, api.MaxAudioBytes, func(ctx context.Context, audio io.Reader) (any, error) {
			visitor := account.Caller{AccountID: e.AccountID, Pass: account.Pass{Kind: review.PassKind, ID: e.ReviewID}}
			return e.Reviews.Transcribe(account.With(ctx, visitor), api.TranscribeRequest{}, audio)
		})
	default:
		http.Error(w, "Paths under "+preview.OverlayPath+" are Sandlot's at this address, and it has no such one.", http.StatusNotFound)
	}
}

func (e endpoints) serveToolbar(w http.ResponseWriter, r *http.Request) {
	scripts, header := e.scripts(), w.Header()
	header.Set("Content-Type", "text/javascript; charset=utf-8")
	header.Set("Cache-Control", "no-cache")
	header.Set("Vary", "Accept-Encoding")
	header.Set("Etag", `W/"`+scripts.version+`"`)
	var content io.ReadSeeker = strings.NewReader(scripts.toolbar)
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		content = bytes.NewReader(scripts.gzipped)
	}
	http.ServeContent(w, r, "", time.Time{}, content)
}
