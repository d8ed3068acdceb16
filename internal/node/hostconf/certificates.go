package hostconf

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
)

const (
	systemBundle = "/etc/ssl/certs/ca-certificates.crt"
	extraBundle  = "/etc/ssl/host-ca-certificates.crt"
)

// certificates makes a box trust what any of the host's tools trusts. A host that adds nothing to
// the public CAs leaves the image's own store alone.
func (r *reader) certificates() {
	paths := []string{systemBundle, "/etc/pki/tls/certs/ca-bundle.crt"}
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"} {
		paths = append(paths, r.getenv(name))
	}
	paths = append(paths, r.caFiles...)
	trusted := r.readCertificates(paths)
	public := r.readCertificates(r.list("/usr/share/ca-certificates/mozilla"))

	var extra strings.Builder
	for _, certificate := range trusted {
		if _, isPublic := slices.BinarySearch(public, certificate); !isPublic {
			extra.WriteString(certificate)
			// update-ca-certificates rebuilds the bundle from this folder, one certificate to a file.
			sum := sha256.Sum256([]byte(certificate))
			r.setFile(fmt.Sprintf("/usr/local/share/ca-certificates/host-%x.crt", sum[:8]), certificate)
		}
	}
	if extra.Len() == 0 {
		return
	}
	r.setFile(systemBundle, strings.Join(trusted, ""))
	r.setEnv("SSL_CERT_FILE", systemBundle)
	r.setEnv("REQUESTS_CA_BUNDLE", systemBundle)
	// Node parses this file at every start, so it gets only what it lacks.
	r.setFile(extraBundle, extra.String())
	r.setEnv("NODE_EXTRA_CA_CERTS", extraBundle)
}

// readCertificates gives each distinct certificate as PEM, sorted. Keys in the same files are left behind.
func (r *reader) readCertificates(paths []string) []string {
	var certificates []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		for block, rest := pem.Decode([]byte(r.readFile(path))); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				certificates = append(certificates, string(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})))
			}
		}
	}
	slices.Sort(certificates)
	return slices.Compact(certificates)
}
