package client

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/jsontext"
)

// Where a server is, and keeps its data, unless it is told otherwise.
const (
	DefaultURL     = "http://127.0.0.1:7070"
	DefaultDataDir = "/var/lib/sandlot"
)

// ConfigPaths lists the files that FromEnvironment tries, in order.
func ConfigPaths() []string {
	if named := os.Getenv("SANDLOT_CONFIG"); named != "" {
		return []string{named}
	}
	var paths []string
	if dir, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(dir, "sandlot", "client.json"))
	}
	return append(paths, filepath.Join(DefaultDataDir, "client.json"))
}

// FromEnvironment reads SANDLOT_URL and SANDLOT_API_KEY, and takes what they lack from the first
// config file that exists.
func FromEnvironment() (*Client, error) {
	config := api.ClientConfig{URL: strings.TrimSpace(os.Getenv("SANDLOT_URL")), APIKey: strings.TrimSpace(os.Getenv("SANDLOT_API_KEY"))}
	paths := ConfigPaths()
	for _, path := range paths {
		if config.URL != "" && config.APIKey != "" {
			break
		}
		saved, err := readConfig(path)
		if len(paths) > 1 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
			continue
		} else if err != nil {
			return nil, err
		}
		config = api.ClientConfig{URL: cmp.Or(config.URL, saved.URL), APIKey: cmp.Or(config.APIKey, saved.APIKey)}
		break
	}
	if config.APIKey == "" {
		return nil, api.Errorf(api.Unauthenticated, "no API key was found; copy client.json from the server's data folder to %s, "+
			"or set SANDLOT_URL and SANDLOT_API_KEY from it", paths[0])
	}
	return fromConfig(config)
}

// FromFile reads a client.json, and no variable.
func FromFile(path string) (*Client, error) {
	config, err := readConfig(path)
	if err != nil {
		return nil, err
	}
	if config.APIKey == "" {
		return nil, api.Errorf(api.Unauthenticated, "%s has no apiKey; it should be a copy of client.json from the server's data folder", path)
	}
	return fromConfig(config)
}

func fromConfig(config api.ClientConfig) (*Client, error) {
	if strings.ContainsFunc(config.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, api.Errorf(api.Invalid, "the API key holds a space or a special character; copy it again from the server's client.json")
	}
	address := cmp.Or(config.URL, DefaultURL)
	if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		return nil, api.Errorf(api.Invalid, "%q is not a server's URL; write it as %s", address, DefaultURL)
	}
	// The line that connects an agent has /mcp, and gets pasted here too.
	if parsed, err := url.Parse(address); err == nil && strings.HasSuffix(strings.TrimRight(parsed.Path, "/"), "/mcp") {
		address = strings.TrimSuffix(strings.TrimRight(address, "/"), "/mcp")
	}
	return New(address, config.APIKey), nil
}

func readConfig(path string) (config api.ClientConfig, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = jsontext.Decode(text, &config)
	}
	if err != nil {
		return config, api.Errorf(api.Invalid, "cannot read %s: %w; it should be a copy of client.json from the server's data folder", path, err)
	}
	return api.ClientConfig{URL: strings.TrimSpace(config.URL), APIKey: strings.TrimSpace(config.APIKey)}, nil
}
