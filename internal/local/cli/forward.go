package cli

import (
	"context"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

func (a *app) forward() *cobra.Command {
	return &cobra.Command{
		Use: "forward BOX [LOCAL:]PORT...", Short: "Reach a box's ports on this computer's loopback",
		Example: "  sandlot forward $box 5432 8080:3000", Args: Needs(2, -1), ValidArgsFunction: completeBox,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			ref := api.BoxRef{ID: args[0]}
			if status, err := c.Status(ctx, ref); err != nil {
				return err
			} else if !status.Status.Live() {
				return api.Errorf(api.Gone, "box %s has %s; start a new box", ref.ID, status.Status)
			}
			all, ctx := errgroup.WithContext(ctx)
			for _, mapping := range args[1:] {
				listener, port, err := listenFor(mapping)
				if err != nil {
					return err
				}
				context.AfterFunc(ctx, func() { listener.Close() })
				_ = a.show(map[string]any{"address": listener.Addr().String(), "port": port}, func() {
					say("%s leads to port %d of the box.", listener.Addr(), port)
				})
				all.Go(func() error { return accept(ctx, c, listener, api.PortRequest{BoxRef: ref, Port: port}, all) })
			}
			return all.Wait()
		}),
	}
}

// parsePorts reads [LOCAL:]PORT. A local port of 0 is any.
func parsePorts(mapping string) (local, remote int, err error) {
	first, second, distinct := strings.Cut(mapping, ":")
	if !distinct {
		second = first
	}
	here, hereErr := strconv.ParseUint(first, 10, 16)
	there, thereErr := strconv.ParseUint(second, 10, 16)
	if hereErr != nil || thereErr != nil || there == 0 {
		return 0, 0, api.Errorf(api.Invalid, "%q is not a port; write it as 3000, or as 8080:3000 with the local port first", mapping)
	}
	return int(here), int(there), nil
}

func listenFor(mapping string) (net.Listener, int, error) {
	local, port, err := parsePorts(mapping)
	if err != nil {
		return nil, 0, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(local))
	if err != nil {
		return nil, 0, api.Errorf(api.Conflict, "cannot listen on local port %d (%w); choose another as LOCAL:%d, or 0:%d for any", local, err, port, port)
	}
	return listener, port, nil
}

func accept(ctx context.Context, c *client.Client, listener net.Listener, request api.PortRequest, all *errgroup.Group) error {
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		all.Go(func() error {
			defer conn.Close()
			remote, err := c.Dial(ctx, request)
			if api.IsType(err, api.Gone) {
				return err
			} else if err != nil {
				note("sandlot: %v", err)
				return nil
			}
			defer remote.Close()
			defer context.AfterFunc(ctx, func() { conn.Close(); remote.Close() })()
			join(conn.(*net.TCPConn), remote)
			return nil
		})
	}
}

// join copies both ways until both have ended or one has failed.
func join(a, b client.PortConn) {
	ended := make(chan error, 2)
	for _, pair := range [][2]client.PortConn{{a, b}, {b, a}} {
		go func() {
			_, err := io.Copy(pair[0], pair[1])
			if err == nil {
				err = pair[0].CloseWrite()
			}
			ended <- err
		}()
	}
	if <-ended == nil {
		<-ended //nolint:errcheck // only the wait matters
	}
}
