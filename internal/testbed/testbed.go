//go:build linux

// Package testbed runs the real binary as a server, for tests and benchmarks. Call testns.Enter
// first, then Start.
//
// Boxes outlive their server, so each server has a watchdog that purges its data folder when
// this process ends, however it ends.
package testbed

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/node/image"
	"github.com/sandlot/sandlot/internal/testbed/storage"
)

var root = findRoot() // before a test changes the working folder

// Root is the top of the checkout.
func Root() string { return root }

func findRoot() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Programs builds the programs once, and gives their folder. SANDLOT_TEST_BIN names
// a folder of built ones instead.
var Programs = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("SANDLOT_TEST_BIN"); dir != "" {
		return filepath.Abs(dir)
	}
	if out, err := exec.Command("make", "-C", Root(), "build").CombinedOutput(); err != nil {
		return "", fmt.Errorf("make build: %w\n%s", err, out)
	}
	return filepath.Join(Root(), "bin"), nil
})

// Image is the default image, which cannot be built here, with no network.
func Image() (image.Image, error) {
	built, ok, err := image.Cache{Dir: image.DefaultDir}.Default()
	if err == nil && !ok {
		err = errors.New("the default image is not built; run `make test`, or `sudo bin/sandlot image prepare`")
	}
	return built, err
}

// Server is `sandlot serve` on a data folder of its own.
type Server struct {
	*client.Client
	Program string // the path of sandlot
	Data    string
	Address string // host:port, the same after a restart
	LogFile string
	Env     []string // added to the server's environment
	Storage []string // variables that put it on Postgres and S3, for its commands too
	Flags   []string
	Enter   []string // a command that runs it, such as nsenter with its arguments

	isNode   bool
	behind   *behind // with SANDLOT_TEST_CLUSTER
	tlsName  string  // what its certificate is for, if it serves HTTPS
	process  *exec.Cmd
	exited   chan struct{}
	watchdog *exec.Cmd
	lifeline io.Closer
}

// Start runs a server with these flags, and waits until a box can start.
func Start(flags ...string) (*Server, error) { return StartWith(nil, flags...) }

// StartWith is Start with extra variables.
func StartWith(env []string, flags ...string) (*Server, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	return start("", address, env, flags, nil)
}

// StartPrepared is Start on a data folder that prepare has filled.
func StartPrepared(prepare func(*Server) error, flags ...string) (*Server, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	return start("", address, nil, flags, prepare)
}

// StartHTTPS is Start for flags that turn TLS on. It waits for a certificate for name that this process trusts.
func StartHTTPS(name, address string, flags ...string) (*Server, error) {
	return start(name, address, nil, flags, nil)
}

func start(tlsName, address string, env, flags []string, prepare func(*Server) error) (*Server, error) {
	if _, err := Image(); err != nil {
		return nil, err
	}
	s, err := newWatched()
	if err != nil {
		return nil, err
	}
	s.tlsName, s.Address, s.Env, s.Flags = tlsName, address, env, flags
	ownCluster := slices.Contains(flags, "--cluster-listen") // whose test chooses its storage and its master key
	if prepare != nil {
		err = prepare(s)
	} else if relayed() && tlsName == "" && !ownCluster {
		return s.startRelayed()
	} else if storage.Wanted() && !ownCluster {
		s.Storage, err = NewStorage()
	}
	if err == nil {
		err = s.Restart()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// NewStorage gives the variables for an empty database and an empty prefix. With SANDLOT_TEST_STORAGE=external,
// every server whose data folder starts empty gets its own, unless it takes nodes.
func NewStorage() ([]string, error) {
	database, err := storage.NewDatabase()
	if err != nil {
		return nil, err
	}
	blobs, err := storage.NewBlobs()
	return []string{"SANDLOT_DATABASE=" + database, "SANDLOT_BLOBS=" + blobs}, err
}

func newWatched() (*Server, error) {
	programs, err := Programs()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("/var/tmp", "sandlot-test-")
	if err != nil {
		return nil, err
	}
	s := &Server{Program: filepath.Join(programs, "sandlot"), Data: filepath.Join(dir, "data"), LogFile: filepath.Join(dir, "log")}
	s.watchdog = exec.Command("sh", "-c", `cat >/dev/null; "$0" purge --all --data "$1/data" && rm -rf --one-file-system "$1"`, s.Program, dir)
	s.watchdog.SysProcAttr, s.watchdog.Stderr = &syscall.SysProcAttr{Setsid: true}, os.Stderr
	if s.lifeline, err = s.watchdog.StdinPipe(); err == nil {
		err = s.watchdog.Start()
	}
	return s, err
}

// NewInstallation is for a test that runs boxes with no server. What carries the id is purged by
// purge, or when this process ends.
func NewInstallation() (id string, purge func() error, err error) {
	s, err := newWatched()
	if err != nil {
		return "", nil, err
	}
	id = strings.ToLower(rand.Text()[:10])
	err = errors.Join(os.Mkdir(s.Data, 0o700), os.WriteFile(filepath.Join(s.Data, "installation.json"), fmt.Appendf(nil, `{"id": %q}`, id), 0o600))
	return id, s.Close, err
}

// FreeAddress gives a port of loopback on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

// Restart starts the server again, after Kill or Shutdown. Client changes only if the key has.
func (s *Server) Restart() error {
	if s.behind != nil {
		return s.restartRelayed()
	}
	return s.launch()
}

func (s *Server) launch() error {
	log, err := os.OpenFile(s.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	role := []string{"serve", "--listen", s.Address}
	if s.isNode {
		role = []string{"node"}
	}
	argv := slices.Concat(s.Enter, []string{s.Program}, role, []string{"--data", s.Data}, s.Flags)
	process := exec.Command(argv[0], argv[1:]...)
	process.Env, process.Stdout, process.Stderr = slices.Concat(os.Environ(), s.Storage, s.Env), log, log
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()         // Pdeathsig fires when this thread ends
		defer runtime.UnlockOSThread() // or it would end, and with it what other tests once started from it
		defer close(exited)
		err := process.Start()
		if started <- err; err == nil {
			_ = process.Wait()
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	if s.process, s.exited = process, exited; s.isNode {
		return nil
	}
	if err := s.awaitHealth(); err != nil {
		return fmt.Errorf("%w; its log:\n%s", err, s.Log())
	}
	fresh, err := client.FromFile(s.ConfigFile())
	if err == nil && (s.Client == nil || !s.knowsKey()) {
		s.Client = fresh
	}
	return err
}

func (s *Server) knowsKey() bool {
	s.HTTP.CloseIdleConnections()
	_, err := s.Tools(background)
	return err == nil
}

func (s *Server) awaitHealth() error {
	probe := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{ServerName: s.tlsName}}}
	scheme := "http://"
	if s.tlsName != "" {
		scheme = "https://"
	}
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); {
		if response, err := probe.Get(scheme + s.Address + "/healthz"); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-s.exited:
			return errors.New("the server exited")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return errors.New("the server never became healthy")
}

// ConfigFile is the path of the server's client.json.
func (s *Server) ConfigFile() string { return filepath.Join(s.Data, "client.json") }

// Command is the CLI, pointed at this server.
func (s *Server) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.Program, args...)
	cmd.Env = append(slices.Concat(os.Environ(), s.Storage), "SANDLOT_URL=", "SANDLOT_API_KEY=", "SANDLOT_CONFIG="+s.ConfigFile(),
		"XDG_CACHE_HOME="+filepath.Join(filepath.Dir(s.Data), "cache"))
	return cmd
}

// Log is all that the server has logged.
func (s *Server) Log() string {
	text, _ := os.ReadFile(s.LogFile)
	return string(text)
}

// Pid is the server's.
func (s *Server) Pid() int { return s.process.Process.Pid }

// Kill ends the server as a crash would.
func (s *Server) Kill() { s.end(syscall.SIGKILL) }

// Shutdown asks the server to end, and reports whether it did so cleanly.
func (s *Server) Shutdown() bool {
	s.end(syscall.SIGTERM)
	return s.process.ProcessState.Success()
}

func (s *Server) end(signal syscall.Signal) {
	if s.behind != nil {
		defer s.behind.home.end(signal)
	}
	if s.process != nil {
		_ = s.process.Process.Signal(signal)
		<-s.exited
	}
}

// Close kills the server and purges all that it made.
func (s *Server) Close() error {
	s.Kill()
	s.lifeline.Close()
	if s.behind != nil {
		if err := s.behind.close(); err != nil {
			return errors.Join(err, s.watchdog.Wait())
		}
	}
	if err := s.watchdog.Wait(); err != nil {
		return fmt.Errorf("purge %s: %w", s.Data, err)
	}
	return nil
}
