package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tares/internal/api"
	"tares/internal/claude"
	"tares/internal/config"
	"tares/internal/proc"
	"tares/internal/text"
	"tares/templates"
)

const (
	// Nothing says how Tares was installed, and a second way would only add a second copy.
	reinstall     = "install Tares again as you did before: unpack its archive, `sudo apt install --reinstall ./tares_*.deb`, or `make install`"
	installPlugin = "tares plugin install"
)

func checkBinaries(ctx context.Context) Check {
	hook, err := config.Binary(config.Hook)
	if err != nil {
		return failf(reinstall, "%s is not beside %s", config.Hook, config.CLI)
	}
	switch number, err := version(ctx, hook); {
	case err != nil:
		return failf(reinstall, "%s does not run: %v", hook, err)
	case number != config.Version:
		return failf(reinstall, "%s is %s, but %s is %s", config.CLI, config.Version, hook, number)
	}
	return okf("%s and %s are both %s", config.CLI, config.Hook, config.Version)
}

// checkPlugin runs the hook that the person's own sessions run. Stations bring their own, so it never fails.
func (e *exam) checkPlugin(ctx context.Context) Check {
	plugins, err := e.plugins[e.Repos[0]]()
	if err != nil {
		return warnf("claude plugin list", "Claude Code does not say which plugins it has: %v", err)
	}
	i := slices.IndexFunc(plugins, func(p claude.Plugin) bool { return p.ID == templates.PluginID })
	if i < 0 {
		return warnf(installPlugin, "not installed; a crew needs none, but your own sessions are not challenged")
	}
	plugin := plugins[i]
	if !plugin.Enabled {
		return warnf("claude plugin enable "+plugin.ID, "disabled, so your own sessions are not challenged")
	}
	hook, err := installedHook(plugin.Dir())
	if err != nil {
		return warnf(installPlugin, "its hooks cannot be read: %v", err)
	}
	// A tool call of a session that nobody marked: the hook reviews and records nothing.
	hook.Stdin = strings.NewReader(`{"hook_event_name": "PostToolUse", "tool_name": "Bash", "session_id": "doctor", "cwd": "/"}`)
	out, err := hook.Run(ctx)
	if err != nil {
		return warnf(installPlugin, "its hook does not run, so your own sessions go unreviewed: %v", err)
	}
	if number, _ := version(ctx, hook.Name); number != config.Version {
		return warnf(installPlugin, "it runs %s, which is %s and not %s", hook.Name, cmp.Or(number, "of no known version"), config.Version)
	}
	var reply struct{ SystemMessage string } // how the hook reports a failure without blocking a session
	if json.Unmarshal(out.Stdout, &reply) == nil && reply.SystemMessage != "" {
		return warnf(installPlugin, "its hook says: %s", reply.SystemMessage)
	}
	return okf("%s is enabled, and its hook runs", plugin.ID)
}

// installedHook returns what a plugin runs after a tool call.
func installedHook(plugin string) (proc.Cmd, error) {
	file, err := os.ReadFile(filepath.Join(plugin, "hooks", "hooks.json"))
	if err != nil {
		return proc.Cmd{}, err
	}
	var declared struct {
		Hooks struct {
			PostToolUse []struct {
				Hooks []struct {
					Command string
					Args    []string
				}
			}
		}
	}
	if err := json.Unmarshal(file, &declared); err != nil {
		return proc.Cmd{}, err
	}
	for _, group := range declared.Hooks.PostToolUse {
		for _, hook := range group.Hooks {
			return proc.Cmd{Name: hook.Command, Args: hook.Args}, nil
		}
	}
	return proc.Cmd{}, errors.New("none follows a tool call")
}

// checkServer never fails, since reviews and crews go on without the record.
func checkServer(ctx context.Context) Check {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	client := api.Find(api.Plugin)
	restart, newKey := "tares down && tares up --detach", `export TARES_TOKEN=KEY   # an admin makes one with: tares key create --scope read,ingest`
	if client.Server.Local() {
		newKey = "rm -f " + text.ShellWord(api.Plugin.KeyPath()) + " && " + restart
	} else {
		restart = "curl " + text.ShellWord(client.URL()+"/health")
	}
	health, err := client.Health(ctx)
	if errors.Is(err, api.ErrNotRunning) {
		return okf("not running; `crew up` starts it")
	} else if err != nil {
		return warnf(restart, "%v", err)
	}
	key, err := client.Whoami(ctx)
	switch {
	case api.HasStatus(err, http.StatusUnauthorized):
		return warnf(newKey, "%s refuses the key, so nothing is recorded", client.URL())
	case err != nil:
		return warnf(restart, "%v", err)
	case !key.May(api.Read) || !key.May(api.Ingest):
		return warnf(newKey, "the key for %s has the scope %s, and needs read,ingest", client.URL(), key.ScopeList())
	case client.Server.Local() && health.Version != config.Version:
		return warnf(restart, "%s still runs Tares %s, not %s", client.URL(), health.Version, config.Version)
	}
	return okf("%s answers, and takes the key %q", client.URL(), key.Name)
}
