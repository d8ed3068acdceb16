package box

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/nodeproto"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	defaultIdle    = 10 * time.Minute
	defaultKeep    = 24 * time.Hour
	maxKeep        = 7 * 24 * time.Hour
	persistentKeep = 30 * 24 * time.Hour
	maxEnvBytes    = 256 << 10
	maxLabelBytes  = 256
)

// plan checks a request, and fills in what it leaves out.
func (s *Service) plan(ctx context.Context, r api.StartRequest) (store.BoxConfig, error) {
	info, err := s.Node.Info(ctx)
	if err != nil {
		return store.BoxConfig{}, err
	}
	config := store.BoxConfig{
		Name: cmp.Or(r.Name, api.Shorten(strings.Join(strings.Fields(r.Goal), " "), 60)), Goal: r.Goal,
		Env: r.Env, Labels: r.Labels, Workspace: r.Workspace, Caps: s.fit(ctx, r, info),
		Runtime: cmp.Or(r.Runtime, info.Runtimes[0]), Image: info.Image,
		Idle: cmp.Or(duration(r.IdleTimeoutMin, time.Minute), defaultIdle), TTL: time.Duration(r.TTLSec) * time.Second,
		Keep: cmp.Or(duration(r.KeepHours, time.Hour), defaultKeep),
	}
	switch {
	case !slices.Contains(info.Runtimes, config.Runtime):
		return config, api.Errorf(api.Unsupported, "this server has no runtime %q; use one of: %s", config.Runtime, strings.Join(info.Runtimes, ", "))
	case r.Persistent && r.KeepHours == 0:
		config.Keep = persistentKeep
	case !r.Persistent && config.Keep > maxKeep:
		return config, api.Errorf(api.Invalid, "keepHours is at most %.0f; set persistent to keep a box for up to %.0f", maxKeep.Hours(), persistentKeep.Hours())
	}
	for name, value := range r.Labels {
		if name == "" || len(name) > maxLabelBytes || len(value) > maxLabelBytes {
			return config, api.Errorf(api.Invalid, "label %.40q is empty or too long; a name and a value have at most %d bytes each", name, maxLabelBytes)
		}
	}
	if err := checkEnv(r.Env); err != nil {
		return config, err
	}
	config.Services, err = checkServices(r.Services)
	return config, err
}

func duration(count float64, unit time.Duration) time.Duration {
	return time.Duration(count * float64(unit))
}

func (s *Service) fit(ctx context.Context, r api.StartRequest, info nodeproto.Info) api.Caps {
	size, most := cmp.Or(r.Size, 1), info.MaxCaps
	return api.Caps{
		CPUs:     fitCap(ctx, "cpus", r.CPUs, size*s.Unit.CPUs, most.CPUs),
		MemoryMB: fitCap(ctx, "memoryMB", r.MemoryMB, int(size*float64(s.Unit.MemoryMB)), most.MemoryMB),
		DiskMB:   fitCap(ctx, "diskMB", r.DiskMB, int(size*float64(s.Unit.DiskMB)), most.DiskMB),
		Pids:     fitCap(ctx, "pids", r.Pids, s.Unit.Pids, most.Pids),
	}
}

func fitCap[N int | float64](ctx context.Context, name string, exact, bySize, most N) N {
	if exact > most {
		account.Warn(ctx, fmt.Sprintf("%s is %v, not %v: this host has no more for one box.", name, most, exact))
	}
	return min(cmp.Or(exact, bySize), most)
}

func checkEnv(env map[string]string) error {
	total := 0
	for _, name := range slices.Sorted(maps.Keys(env)) {
		const longestInLinux = 128<<10 - 2
		switch size := len(name) + len(env[name]); {
		case name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(env[name], "\x00"):
			return api.Errorf(api.Invalid, "env has the entry %.40q; a name cannot be empty or hold =, and nothing can hold a NUL byte", name)
		case size > longestInLinux || total+size > maxEnvBytes:
			return api.Errorf(api.TooLarge, "env is too large at %.40q: one entry has at most 127 KB, and all %d KB; put long values in files", name, maxEnvBytes>>10)
		default:
			total += size
		}
	}
	return nil
}

var serviceName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$`)

// checkServices gives them with their ports filled in, and one marked as the web service.
func checkServices(services []api.Service) ([]api.Service, error) {
	services = slices.Clone(services)
	taken := map[string]string{}
	claim := func(what, by string) error {
		if other, ok := taken[what]; ok {
			return api.Errorf(api.Invalid, "services %q and %q both have %s; change one", other, by, what)
		}
		taken[what] = by
		return nil
	}
	for i := range services {
		service := &services[i]
		service.Port = cmp.Or(service.Port, service.TargetPort)
		switch {
		case !serviceName.MatchString(service.Name):
			return nil, api.Errorf(api.Invalid, "the service name %q is not allowed; use letters, digits, dots and dashes, as in web or api", service.Name)
		case service.Port == 0:
			return nil, api.Errorf(api.Invalid, "service %q has no port; give the one that it will listen on", service.Name)
		case service.Path != "" && (service.Path[0] != '/' || strings.ContainsAny(service.Path, "?# ")):
			return nil, api.Errorf(api.Invalid, "the path of service %q is %q; write it as /api", service.Name, service.Path)
		case service.Path != "":
			service.Path = strings.TrimSuffix(path.Clean(service.Path), "/")
		}
		err := claim("the variable "+serviceVariable(service.Name), service.Name)
		if err == nil && service.Path != "" {
			err = claim("the path "+service.Path, service.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(services, func(s api.Service) bool { return s.Web }) {
		if i := slices.IndexFunc(services, func(s api.Service) bool { return s.Path == "" }); i >= 0 {
			services[i].Web = true
		}
	}
	return services, nil
}

func serviceVariable(name string) string {
	return "SANDLOT_SERVICE_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name)) + "_URL"
}
