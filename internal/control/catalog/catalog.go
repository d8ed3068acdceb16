// Package catalog lists Sandlot's operations: their names, routes, help and risk.
//
// Programs are written against these, so a name, a route or an argument is never taken away.
package catalog

import (
	"log/slog"
	"slices"

	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/audit"
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/event"
	"github.com/sandlot/sandlot/internal/control/fleet"
	"github.com/sandlot/sandlot/internal/control/identity"
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/control/workspace"
)

const instructions = `Sandlot gives you isolated Linux boxes (Debian, root, internet, Python, Node, Go, Docker, a browser) to build and test in, and a way to show the person.
Use one box for each task. sandbox_list and sandbox_status show boxes of earlier conversations, and what was done in them; ask the person before you touch one whose agent is still working.
1. For a new screen, system or table, show the plan first: sandbox_draft, sandbox_architecture, sandbox_schema.
2. sandbox_start, declaring the services that will listen.
3. Put code in with sandbox_sync (ignored files such as node_modules and .env are not sent), or git clone. If it has a sandlot.yaml that the start did not apply, call sandbox_setup.
4. sandbox_exec. Start servers with readyPort; end them with sandbox_procs, not pkill. /work is saved after every step: sandbox_snapshot can diff or rewind it, and fork the box.
5. Look at your work with sandbox_shot and sandbox_act. Then sandbox_review hands it to the person. sandbox_takeover is for a login that only they can do.
6. sandbox_pull what must be kept, then sandbox_stop, which deletes the box's disk. Leave it running while the person needs it: an idle box freezes, and wakes by itself.
Over HTTP, pass the "conversation" that sandbox_start or sandbox_status returns on every later call.
Any result may have "warnings", and "fromHuman": the person's messages and reports, each given once. Read both. sandbox_say is a status line, not a question. Secrets are typed in the app, never in chat.
If Sandlot got in your way, send one sandbox_feedback, at the end. The server's /SKILL.md has more.`

// Services is what the operations run on. Its zero value serves to describe them.
type Services struct {
	Boxes      *box.Service
	Workspaces workspace.Service
	Accounts   account.Service
	Identity   *identity.Service
	Events     *event.Bus
	Audit      *audit.Log
	Nodes      fleet.Roll
	Waiting    WaitingSources
	ScreenServices
	ReviewServices
	DesignServices
	TakeoverServices
	DeviceServices
	SiteServices
	LogServices
	FeedbackServices
	VerifyServices
	TenantServices
	OAuthServices
	RegistryServices
	ProjectServices
	WiringServices
	EnvironmentServices
	SecretServices
	MemberServices
	NoticeServices
	MeterServices
	OverlayServices
}

// New gives the registry.
func New(s Services, log *slog.Logger) *op.Registry {
	return &op.Registry{
		Log: log, Instructions: instructions, Masks: s.Boxes.Masks, Inbox: s.Inbox, Publish: s.Events.Publish,
		Ops: slices.Concat(
			lifecycleOps(s.Boxes),
			commandOps(s.Boxes),
			fileOps(s.Boxes),
			transferOps(s.Boxes),
			programOps(s.Boxes),
			userFileOps(s.Boxes),
			snapshotOps(s.Boxes),
			runtimeOps(s.Boxes),
			nodeOps(s.Nodes),
			screenOps(s),
			reviewOps(s),
			designOps(s),
			takeoverOps(s),
			deviceOps(s),
			siteOps(s),
			logOps(s),
			feedbackOps(s),
			verifyOps(s),
			tenantOps(s),
			oauthOps(s),
			projectOps(s),
			wiringOps(s),
			secretOps(s),
			environmentOps(s),
			registryOps(s),
			identityOps(s.Identity),
			noticeOps(s),
			meterOps(s),
			personOps(s),
			memberOps(s),
			timelineOps(s),
			overlayOps(s),
			workspaceOps(s.Workspaces),
			conversationOps(s.Accounts),
			keyOps(s),
		),
		ToolHelp: map[string]string{
			"sandbox_procs":    "Manage the commands that sandbox_exec left running.",
			"sandbox_device":   "Put an Android emulator or iPhone simulator on a box's screen.",
			"sandbox_files":    "Read and change files in a box.",
			"sandbox_snapshot": "Save, compare, undo and copy a box's files. /work is also saved by itself after each step that changes it.",
		},
	}
}

const onBox = "/v1/boxes/{id}"

var anyTool = []string{op.AnyTool}
