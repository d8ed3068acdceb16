package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/connectorproto"
	"github.com/sandlot/sandlot/internal/deviceproto"
	"github.com/sandlot/sandlot/internal/local/devicehost"
)

func (a *app) device() *cobra.Command {
	cmd := parent("device", "Lease Android emulators and iPhone simulators to boxes, and add their hosts")
	command := func(use, short string, least, most int, do func(context.Context, *client.Client, []string) error) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Args: Needs(least, most), RunE: a.withClient(do)})
	}
	command("ls", "List the devices and their hosts", 0, 0, a.listDevices)
	command("attach BOX [android|ios|DEVICE]", "Lease a device to a box, and wait for it to boot", 1, 2, a.attachDevice)
	command("release BOX", "Give a box's device back, which wipes it", 1, 1, func(ctx context.Context, c *client.Client, args []string) error {
		released, err := c.ReleaseDevice(ctx, api.BoxRef{ID: args[0]})
		if err != nil {
			return err
		}
		return a.show(released, func() { say("Released %s.", cmp.Or(released.DeviceID, "nothing: the box had no device")) })
	})
	command("token HOST", "Add a device host, or revoke its token, and print the line to run on it", 1, 1, func(ctx context.Context, c *client.Client, args []string) error {
		token, err := c.NewDeviceHostToken(ctx, api.DeviceHostRef{Host: args[0]})
		if err != nil {
			return err
		}
		return a.show(token, func() { say("%s", token.Command) })
	})
	command("remove HOST", "Remove a device host, and end its leases", 1, 1, func(ctx context.Context, c *client.Client, args []string) error {
		return a.done(c.DeleteDeviceHost(ctx, api.DeviceHostRef{Host: args[0]}))
	})
	return cmd
}

func (a *app) listDevices(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.ListDevices(ctx, api.ListDevicesRequest{})
	if err != nil {
		return err
	}
	return a.show(list, func() {
		rows := []string{"DEVICE\tNAME\tHOST\tSTATE\tBOX\tLAST FAULT"}
		for _, d := range list.Devices {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s", d.DeviceID, oneLine(d.Name), d.Host, d.State, d.BoxID, oneLine(d.Fault)))
		}
		if len(list.Devices) > 0 {
			table(rows)
		} else {
			note("There are no devices; `sandlot device token NAME` prints the line to run on a machine that has some.")
		}
		for _, h := range list.Hosts {
			if h.SeenAt.IsZero() {
				note("Host %s has never connected.", h.Host)
			}
		}
	})
}

func (a *app) attachDevice(ctx context.Context, c *client.Client, args []string) error {
	request := api.AttachDeviceRequest{BoxRef: api.BoxRef{ID: args[0]}}
	if choice := argument(args, 1, ""); choice == api.Android || choice == api.IOS {
		request.Platform = choice
	} else {
		request.DeviceID = choice
	}
	for {
		device, err := c.AttachDevice(ctx, request)
		if err != nil {
			return err
		} else if device.State == api.DeviceReady {
			return a.show(device, func() {
				warn(device.Warnings)
				say("%s is on the box's screen, as %s.", device.Name, device.Serial)
			})
		}
		note("%s is still booting.", device.Name)
	}
}

func (a *app) deviceHost() *cobra.Command {
	var (
		config    devicehost.Config
		tokenFile string
		maxAppMB  int64
	)
	cmd := &cobra.Command{
		Use: "device-host", Short: "Offer this machine's Android emulators and iPhone simulators to an account",
		Long: "Offer this machine's Android emulators and iPhone simulators to an account. It only dials out, and runs until it is stopped.\n\n" +
			"It needs no API key. Its token, from `sandlot device token`, is in " + deviceproto.TokenVariable + " or --token-file.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return api.Errorf(api.Invalid, "device-host takes no argument, since other users can read those; put its token in %s", deviceproto.TokenVariable)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.AtOnce < 1 || config.AtOnce > api.MaxHostDevices || maxAppMB < 1 || maxAppMB > 1<<16 || config.BootWithin < time.Second || config.BootWithin > time.Hour {
				return api.Errorf(api.Invalid, "--at-once must be from 1 to %d, --max-app-mb from 1 to 65536, and --boot-timeout from 1s to 1h", api.MaxHostDevices)
			}
			if config.Link.Token, err = deviceToken(cmd.Context(), tokenFile); err != nil {
				return err
			}
			if config.Link.Log = slog.New(slog.NewTextHandler(os.Stderr, nil)); a.json {
				config.Link.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
			}
			config.Link.Version, config.MaxAppBytes = a.Version, maxAppMB<<20
			return devicehost.Run(cmd.Context(), config)
		},
	}
	cmd.Flags().StringVar(&config.Link.Server, "server", os.Getenv("SANDLOT_URL"), "the server's `URL`, in place of SANDLOT_URL")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "read the token from this `FILE`")
	cmd.Flags().StringArrayVar(&config.Devices, "device", nil, "offer only the virtual device or the simulator of this `NAME`; repeat it for more")
	cmd.Flags().IntVar(&config.AtOnce, "at-once", 1, "how many devices may run together; each can then reach the others")
	cmd.Flags().DurationVar(&config.BootWithin, "boot-timeout", 5*time.Minute, "give up on a device that has not booted in this long")
	cmd.Flags().Int64Var(&maxAppMB, "max-app-mb", 2048, "the largest app that may be installed")
	return cmd
}

// deviceToken takes it out of the environment too, which the devices' programs inherit.
func deviceToken(ctx context.Context, file string) (connectorproto.Token, error) {
	text := os.Getenv(deviceproto.TokenVariable)
	_ = os.Unsetenv(deviceproto.TokenVariable)
	if file != "" {
		content, err := readSmall(ctx, file, 4<<10)
		if err != nil {
			return connectorproto.Token{}, err
		}
		text = string(content)
	}
	token, err := connectorproto.ParseToken(text)
	if err != nil {
		err = api.Errorf(api.Invalid, "there is no whole token; put all of the one that `sandlot device token NAME` prints in %s, or give --token-file", deviceproto.TokenVariable)
	}
	return token, err
}
